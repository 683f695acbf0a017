"""Formulas that are written once, for NumPy's arrays and for those that JAX traces in an export.

Such a formula takes its functions from ``xp = values.__array_namespace__()``, and never branches on a value.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def amended(values: Any, chosen: Any, change: Callable[..., Any], *by_column: np.ndarray) -> Any:
    """`values` with `change` applied where a mask of cells, or of columns, says. NumPy's change in place.

    With a mask of columns, `change` also gets those columns' entries of each array in `by_column`.
    """
    if isinstance(values, np.ndarray):
        values[..., chosen] = change(values[..., chosen], *(each[chosen] for each in by_column))
        return values
    return values.__array_namespace__().where(chosen, change(values, *by_column), values)
