"""Time aebound and its peers side by side, in turns. All but `bounds` and `entropy` need PyTorch."""

from pathlib import Path

from experiments.benchmarks.numeric_races import bound_races, entropy_races
from experiments.benchmarks.race import HEADING
from experiments.benchmarks.training_races import blae_races, curve_races, size_races, step_races, table_races
from experiments.common import make_parser, write_json

RACES = {
    "bounds": bound_races,
    "entropy": entropy_races,
    "steps": step_races,
    "blae": blae_races,
    "table": table_races,
    "size": size_races,
    "curve": curve_races,
}


def main(arguments=None):
    parser = make_parser("speed", __doc__)
    parser.add_argument("--only", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--mnist", type=Path, help="the folder of MNIST's IDX files")
    parser.add_argument("--effort", type=float, default=1.0, help="aebound's, in the MNIST races")
    options = parser.parse_args(arguments)
    if {"size", "curve"} & set(options.only) and options.mnist is None:
        parser.error("the size and curve races need --mnist; --only chooses others")
    print(HEADING)
    for group in options.only:
        results = {}
        for race in RACES[group](options):
            results[race.name] = race.run(options.repeats)
            print(race.row(results[race.name]), flush=True)
        write_json(options.out / f"{group}.json", results)


if __name__ == "__main__":
    main()
