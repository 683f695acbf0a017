"""Rows as directions."""

from typing import Any


def unit_length(rows: Any) -> Any:
    """Each row divided by its length. A row of zeros stays as it is. An export traces this."""
    lengths = rows.__array_namespace__().sqrt((rows * rows).sum(axis=-1, keepdims=True))
    return rows / (lengths + (lengths == 0))
