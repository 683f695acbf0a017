"""JSON Lines: an object for each row, with the keys that a CSV file has for columns."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from aebound.data.write.part import AddPart, Destination, Part, python_values

_CELLS_AT_ONCE = 2**20


@contextmanager
def writer(to: Destination) -> Iterator[AddPart]:
    def add(part: Part) -> None:
        table = part.table(to.columns)
        names = table.column_names
        for batch in table.to_batches(max(1, _CELLS_AT_ONCE // len(names))):
            rows = zip(*map(python_values, batch.columns), strict=True)
            file.write(msgspec.json.Encoder().encode_lines(dict(zip(names, r, strict=True)) for r in rows))

    with to.path.open("wb") as file:
        yield add
