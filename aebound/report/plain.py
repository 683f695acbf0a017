"""Reports as JSON types."""

import math
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def plain_fields(record: Any, without: Collection[str] = ()) -> dict[str, Any]:
    return {
        part.name: plain(getattr(record, part.name)) for part in fields(record) if part.name not in without
    }


def plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become None."""
    if is_dataclass(value):
        return plain_fields(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
