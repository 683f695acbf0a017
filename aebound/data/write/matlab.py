"""MATLAB's version 5 files, which every release and Octave can load."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.io import savemat

from aebound.data.read.arrays.named_arrays import NAMES_KEY
from aebound.data.write.part import AddPart, Destination, Part
from aebound.errors import InputError

_MOST_BYTES = 2**31 - 2**10
_MOST_LETTERS = 56  # MATLAB allows 63, and a number may follow.


@contextmanager
def writer(to: Destination) -> Iterator[AddPart]:
    parts: list[dict[str, np.ndarray]] = []

    def add(part: Part) -> None:
        values = part.values.astype(np.float32) if part.values.dtype == np.float16 else part.values
        parts.append({to.key: values} | part.lists((to.key, NAMES_KEY)))
        if sum(each[to.key].nbytes for each in parts) > _MOST_BYTES:
            raise InputError(
                "A variable of a .mat file holds at most 2 GiB. Write .h5, which MATLAB reads too."
            )

    yield add
    variables = {NAMES_KEY: np.array([to.columns], object)} if to.columns else {}
    for name in parts[0] if parts else ():
        variables[_identifier(name, variables)] = np.concatenate([part[name] for part in parts])
    savemat(to.path, variables, appendmat=False, oned_as="column")


def _identifier(name: str, taken: dict[str, np.ndarray]) -> str:
    stem = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", name, flags=re.ASCII))[:_MOST_LETTERS]
    return next(each for each in (stem, *(f"{stem}_{n + 1}" for n in range(len(taken)))) if each not in taken)
