"""Codes as columns: their names, and reading them back."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from aebound._util.wording import counted
from aebound.data import Dataset, ReadOptions, read_data, read_matching
from aebound.data.options import DEFAULT_OPTIONS
from aebound.data.read.pipes import rereadable
from aebound.errors import InputError


def code_names(width: int) -> list[str]:
    return [f"code_{unit}" for unit in range(width)]


def read_codes(source: Any, latent_dim: int, ordered: bool) -> Dataset:
    """The code columns for one model. An `ordered` model also takes the first few units alone."""
    source = rereadable(source)
    width = code_width(source)
    if width > latent_dim or (width < latent_dim and not ordered):
        raise wrong_width(width, f"up to {latent_dim}" if ordered else f"exactly {latent_dim}")
    return read_matching(source, code_names(width), width, DEFAULT_OPTIONS)


def code_width(source: Any, options: ReadOptions = DEFAULT_OPTIONS) -> int:
    """The number of code columns, by name where there are names. Nothing is guessed from their values."""
    try:
        first = read_matching(source, code_names(1), 1, options)
    except InputError:
        first = None
    if first is not None and first.columns == ("code_0",):
        return 1 + _leading(code_names(len(first.ignored) + 1)[1:], first.ignored)
    # No column has our names, so all the numbers must be codes.
    return (source if isinstance(source, Dataset) else read_data(source, options)).values.shape[1]


def wrong_width(width: int, wanted: str) -> InputError:
    return InputError(
        f"The codes have {counted(width, 'column')}, but the model takes {wanted}, as it writes them."
    )


def _leading(names: Sequence[str], present: Sequence[str]) -> int:
    return len(list(takewhile(set(present).__contains__, names)))
