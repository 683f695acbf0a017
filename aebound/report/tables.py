"""Tables of numbers, and which of many sizes they show."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import Any

from rich import box
from rich.table import Table

from aebound._util.wording import rounded_percent

_SHOW_ALL_UP_TO = 16
_WORD_COLUMNS = ("kind", "its kind", "target")


def number(value: float | None, digits: int = 4) -> str:
    """Significant digits, with the zeros that keep a column's numbers alike."""
    if value is None:
        return "-"
    if value == 0 or not 1e-5 <= abs(value) < 1e7:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def share_kept(error: float | None, variance: float | None) -> str:
    """Near 100%, with the digits that tell it from 100%."""
    if error is None or not variance:
        return "-"
    lost = error / variance
    decimals = 1 if lost >= 0.01 or 1 - lost == 1 else min(5, -math.floor(math.log10(lost)) - 1)
    return rounded_percent(1 - lost, decimals)


def table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    bold: Sequence[bool] = (),
    left: Collection[str] = (),
) -> Table:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    # A set width, since fitting a narrow terminal would cut numbers short.
    result = Table(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), width=sum(widths) + 2 * len(widths) - 1
    )
    for heading, width in zip(headings, widths, strict=True):
        result.add_column(
            heading, justify="left" if heading in (*left, *_WORD_COLUMNS) else "right", width=width
        )
    for row, is_bold in zip_longest(rows, bold):
        result.add_row(*row, style="bold green" if is_bold else None)
    return result


def around[Row: Any](rows: Sequence[Row], focus: Iterable[int | None]) -> list[Row]:
    """The rows at both ends, at each doubling, at the `focus` sizes, and beside the first of those."""
    if len(rows) <= _SHOW_ALL_UP_TO:
        return list(rows)
    sizes, focus = [row.latent_dim for row in rows], list(focus)
    wanted = {sizes[0], sizes[-1], *focus}
    wanted |= set({size.bit_length(): size for size in reversed(sizes)}.values())
    if focus and focus[0] in sizes:
        centre = sizes.index(focus[0])
        wanted |= set(sizes[max(0, centre - 2) : centre + 3])
    return [row for row in rows if row.latent_dim in wanted]
