"""From the text of an option to its value. These run before anything heavy is imported."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from typer import BadParameter

from aebound.errors import InputError
from aebound.methods import method_names

_LARGEST_SIZE = 1_000_000
_SIZES = re.compile(r"(\d{1,12})(?:\s*-\s*(\d{1,12}))?", re.ASCII)
_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}


def finite(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise BadParameter(f"{text!r} is not a finite number.")


def positive(text: str) -> float:
    if (number := finite(text)) <= 0:
        raise BadParameter(f"it must be above 0, not {text}.")
    return number


def deviations(text: str) -> float | list[float]:
    """One number, or several with commas between them."""
    numbers = [finite(part) for part in text.split(",")]
    if min(numbers) < 0:
        raise BadParameter(f"a standard deviation must be at least 0, not {min(numbers):g}.")
    return numbers if len(numbers) > 1 else numbers[0]


def count(text: str) -> int:
    return _whole(text, 1, 10**9)


def seed(text: str) -> int:
    return _whole(text, 0, 2**32 - 1)


def share(text: str) -> float | str:
    if text == "signal":
        return text
    if 0 < (number := _as_share(text)) < 1:
        return number
    raise BadParameter(f"it must be above 0% and below 100%, such as 95% or 0.95, or signal, not {text!r}.")


def recall(text: str) -> float:
    if 0 < (number := _as_share(text)) <= 1:
        return number
    raise BadParameter(f"it must be above 0% and at most 100%, such as 90% or 0.9, not {text!r}.")


def _as_share(text: str) -> float:
    """95%, 95 and 0.95 all mean the same."""
    with suppress(ArithmeticError):
        number = Decimal(text.removesuffix("%"))
        return float(number / (100 if text.endswith("%") or number > 1 else 1))
    return math.nan


def rate(text: str) -> float:
    """1% or 0.01. A bare 1 could mean either, so it is refused."""
    with suppress(ArithmeticError, ValueError):
        if 0 < (number := float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))) < 1:
            return number
    raise BadParameter(f"it must be above 0% and below 100%, such as 1% or 0.01, not {text!r}.")


def sizes(text: str) -> list[int]:
    """Sizes and ranges with commas between them, as in 1-8,16,32."""
    found: set[int] = set()
    for part in text.split(","):
        match = _SIZES.fullmatch(part.strip())
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= _LARGEST_SIZE:
            raise BadParameter(
                f"give sizes from 1 to {_LARGEST_SIZE:,}, such as 1-64 or 1,2,4, not {text!r}."
            )
        found.update(range(first, last + 1))
    return sorted(found)


def method_name(text: str) -> str:
    if text not in method_names():
        raise BadParameter(f"{text!r} is not one of {', '.join(method_names())}.")
    return text


def method_options(assignments: Sequence[str]) -> dict[str, Any]:
    options = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        if not name or not text:
            raise InputError(f"--option takes NAME=VALUE, such as weight=0.5, not {assignment!r}.")
        options[name.strip().replace("-", "_")] = _value(text.strip())
    return options


def _whole(text: str, least: int, most: int) -> int:
    with suppress(ValueError):
        if least <= int(text) <= most:
            return int(text)
    raise BadParameter(f"it must be a whole number from {least} to {most:,}, not {text!r}.")


def _value(text: str) -> Any:
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return _WORDS.get(text.lower(), text)
