"""How often each kind of table is said to look like raw counts."""

import numpy as np

from aebound.data import Dataset
from aebound.data.scale.raw_counts import LEAST_TAIL_RATIO, tail_ratio
from experiments.common import make_parser, write_json
from experiments.counts.tables import COUNTS, OTHERS, rain


def main(arguments=None):
    parser = make_parser("counts", __doc__)
    parser.add_argument("--first-seed", type=int, default=1000, help="The rule was chosen on seeds 0 to 9.")
    parser.add_argument("--tables", type=int, default=20)
    options = parser.parse_args(arguments)
    seeds = range(options.first_seed, options.first_seed + (1 if options.quick else options.tables))
    ratios = {}
    for kind in (*COUNTS, *OTHERS, rain):
        tables = (kind(np.random.default_rng(seed)) for seed in seeds)
        found = ratios[kind.__name__] = [tail_ratio(Dataset(table, table.shape[1:])) for table in tables]
        noted = sum(ratio >= LEAST_TAIL_RATIO for ratio in found)
        print(f"{kind.__name__}: {noted} of {len(found)}; ratios from {min(found):.2f} to {max(found):.2f}")
    write_json(options.out / "recognition.json", ratios)


if __name__ == "__main__":
    main()
