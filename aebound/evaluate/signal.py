"""The signal size: the size beyond which more units no longer help to predict hidden cells."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from aebound.data import standard_error

_FEWEST_ROWS, _FEWEST_COLUMNS = 20, 3
# A model must beat the mean by this many standard errors for there to be any signal.
_SURE = 3.0
# Below this share of the variance, hidden cells are predicted exactly but for rounding.
_EXACT = 1e-8
# A trained network is never quite as good as its size allows, so a little may be left to gain beyond it.
# That is limited as a share of the least error, of all that can be gained, and of an average unit's gain.
_LITTLE, _OF_A_UNIT = 0.05, 0.5
# Where PCA of that size is far behind, this share of its lag is little too.
_OF_PCAS_LAG = 0.1
# PCA's codes are held back, so a component of noise costs next to nothing. Each is charged this share of
# what it would cost otherwise.
_CHARGE = 0.4
# At an elbow, a component gains this many times as much as the next few do on average.
_ELBOW, _NEXT_FEW = 4.0, 3


@dataclass(frozen=True)
class Signal:
    """
    Attributes:
        dim: The signal size. If it is None, `reason` says why.
        span: The sizes that the measurements leave open, if `dim` lies between two trained sizes.
        pca_dim: The signal size for PCA alone.
        unshared: The least share of the hidden cells' variance that was left unpredicted.
        curve: That share for the best model of some sizes.
    """

    dim: int | None = None
    reason: str | None = None
    span: tuple[int, int] | None = None
    pca_dim: int | None = None
    unshared: float | None = None
    curve: tuple[tuple[int, float], ...] = ()


def signal_size(
    pca: np.ndarray, networks: Mapping[int, np.ndarray], units: np.ndarray, columns: int
) -> Signal:
    """From each held-out row's error on its hidden cells.

    Args:
        pca: PCA's errors at sizes 0, 1, 2 and on, in shape (sizes, rows).
        networks: Those of the trained network of each size, at about two sizes to each doubling.
        units: Rows with the same number depend on each other.
    """
    if columns < _FEWEST_COLUMNS:
        return Signal(reason=f"it takes at least {_FEWEST_COLUMNS} columns")
    if len(units) < _FEWEST_ROWS or not (variance := pca[0].mean()):
        return Signal(reason=f"it takes at least {_FEWEST_ROWS} validation rows that vary")
    pca, networks = pca / variance, {size: networks[size] / variance for size in sorted(networks)}
    shown, top = pca.mean(axis=1), len(pca) - 1
    charged = shown * (1 + _CHARGE * np.arange(top + 1) / columns)
    pca = pca[: charged.argmin() + 1]
    linear = pca.mean(axis=1).take(range(top + 1), mode="clip")
    trained = {size: float(errors.mean()) for size, errors in networks.items()}
    bottom, best = min([*enumerate(pca), *networks.items()], key=lambda pair: pair[1].mean())
    least = float(best.mean())

    def luck(errors: np.ndarray) -> float:
        return standard_error(errors - best, units) + _EXACT

    dim = by_pca = _by_pca(charged, columns)
    low = high = dim
    if 1 - least <= _SURE * luck(pca[0]):
        dim = by_pca = low = high = 0
    else:
        for size, error in trained.items():
            lag = linear[min(size, top)] - least
            allowed = max(_OF_PCAS_LAG * lag, min(_LITTLE * least, lag / 2))
            if error - least <= max(min(allowed, _little_gain(least, size)), luck(networks[size])):
                # PCA is measured at every size, so it decides unless the network does plainly better.
                plainly = linear[by_pca] - error > max(_LITTLE * least, _SURE * luck(pca[by_pca]))
                if plainly or (size < by_pca and error - least <= lag / 2):
                    low, dim, high = _between_sizes({0: 1.0, **trained}, size)
                break

    sizes = {0, by_pca if dim == by_pca else 0, *(trained or range(top + 1))}
    curve = tuple(
        (size, float(min(shown[min(size, top)], trained.get(size, math.inf)))) for size in sorted(sizes)
    )
    if least > _EXACT and bottom >= 0.9 * top and high > top / 2:
        return Signal(reason=f"hidden cells were still better predicted at size {top}", curve=curve)
    if not dim and len(np.unique(units)) < _FEWEST_ROWS:
        return Signal(reason="the validation rows come from too few groups to show any", curve=curve)
    return Signal(dim, None, (low, high), by_pca, min(least, float(shown.min())), curve)


def _little_gain(least: float, size: int) -> float:
    return (1 - least) * min(_LITTLE, _OF_A_UNIT / size)


def _by_pca(errors: np.ndarray, columns: int) -> int:
    """The bottom of PCA's curve, or an elbow from which only a faint tail leads there."""
    least = float(errors.min())
    bottom = int(np.argmax(errors <= least + _EXACT))
    gains = -np.diff(errors, prepend=math.nan)
    # A component of noise costs about this much. A last one that gains more is a factor, however weak.
    if not bottom or gains[bottom] > least / max(1, columns - bottom):
        return bottom
    for size in range(1, bottom):
        faint = errors[size] - least <= min(_LITTLE * least, _little_gain(least, size))
        if faint and gains[size] >= _ELBOW * gains[size + 1 : size + 1 + _NEXT_FEW].mean():
            return size
    return bottom


def _between_sizes(errors: Mapping[int, float], enough: int) -> tuple[int, int, int]:
    """The least, likely and greatest size that would do as well as `enough`.

    The likely one takes each unit above the next smaller size to gain as much as those before it did.
    """
    errors = dict(zip(errors, accumulate(errors.values(), min), strict=True))
    *_, before, below = [0, *(size for size in errors if size < enough)]
    if enough == below + 1 or errors[before] <= errors[below]:
        return below + 1, enough, enough
    gain = (errors[before] - errors[below]) / (below - before)
    more = math.ceil((errors[below] - errors[enough]) / gain)
    return below + 1, int(np.clip(below + more, below + 1, enough)), enough
