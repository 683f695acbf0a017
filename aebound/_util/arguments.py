"""Checks of single numbers. They load nothing heavy, so a command that trains nothing can use them."""

import math
from numbers import Integral, Real
from typing import Any

from aebound._util.spelling import option
from aebound.errors import InputError

_LARGEST_OVERCOMPLETE = 4096


def require_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")


def require_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")


def require_trainable(size: int, features: int) -> None:
    if size > max(_LARGEST_OVERCOMPLETE, features):
        raise InputError(
            f"{option('latent_dim', size)} is far more than the data's {features:,} columns. "
            "Give fewer units."
        )


def check_metric(metric: object) -> None:
    if metric not in ("cosine", "dot", "l2"):
        raise InputError(f"{option('metric')} must be cosine, dot or l2, not {metric!r}.")
