"""Set every kind of floor against errors that are known to be reachable. A ratio above 1 is a false floor.

Each data set's result is kept in the output folder, so an interrupted run resumes.
"""

from functools import partial

import numpy as np

from aebound import SampleFloors
from experiments.common import kept_json, make_parser
from experiments.floors.catalogue import Entry, add_data_options, real_entries, synthetic_entries
from experiments.floors.laws import Law
from experiments.floors.report import ASSUMPTIONS, write_report
from experiments.floors.witnesses import Witness, cross_fitted_witnesses, fitted_witnesses

_ROW_COUNTS = (200, 2000, 60000)
_MOST_VALUES = 2**23


def calibrate(entry: Entry, row_counts: tuple[int, ...]) -> list[dict]:
    """One record for each sample size and witness."""
    rng = np.random.default_rng(0)
    built = entry.build()
    if isinstance(built, Law):
        input_dim = built.draw(1, rng).shape[1]
        most = _MOST_VALUES // input_dim
        witnesses = built.witnesses + fitted_witnesses(
            built.draw(min(4000, most // 4), rng), built.draw(min(20000, most), rng)
        )
        tables = (built.table(min(count, most), rng) for count in row_counts)
        # A grid has one size.
        samples = {len(table): table for table in tables}.values()
    else:
        witnesses = cross_fitted_witnesses(built)
        samples = (built[:count] for count in sorted({min(count, len(built)) for count in row_counts}))
    return [
        {"half": entry.half, "family": entry.family, "name": entry.name, **record}
        for rows in samples
        for record in compare(rows, witnesses)
    ]


def compare(rows: np.ndarray, witnesses: list[Witness]) -> list[dict]:
    """The default floor from these rows, and each assumption's estimate, at each witness's size and K."""
    pairs = [witness.latent_dim for witness in witnesses], [witness.lipschitz for witness in witnesses]
    floors = {"default": [each.best.value for each in SampleFloors(rows).floors(*pairs)]}
    for assume in ASSUMPTIONS:
        assumed = SampleFloors(rows, assume=assume, independent=False).floors(*pairs)
        floors[assume] = [each.estimated.value for each in assumed]
    return [
        {**witness._asdict(), "rows": len(rows), **{name: values[index] for name, values in floors.items()}}
        for index, witness in enumerate(witnesses)
    ]


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("floor-calibration", __doc__)
    add_data_options(parser)
    parser.add_argument("--half", choices=("chosen", "reported"), help="only this half of the families")
    parser.add_argument("--rows", type=int, nargs="+", default=_ROW_COUNTS, help="the sizes of the samples")
    options = parser.parse_args(arguments)
    row_counts = tuple(options.rows[:1] if options.quick else options.rows)

    entries = synthetic_entries() + real_entries(options.data, options.fashion)
    entries = [entry for entry in entries if options.half in (None, entry.half)]
    folder = options.out / "-".join(["rows", *map(str, row_counts)])
    records = []
    for entry in entries[::12] if options.quick else entries:
        records += kept_json(folder / f"{entry.name}.json", partial(calibrate, entry, row_counts))
    write_report(records, options.out)


if __name__ == "__main__":
    main()
