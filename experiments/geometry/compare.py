"""Ten methods on a V, the Swiss roll, sprites and a rotated MNIST digit, with equal tuning."""

from functools import partial
from pathlib import Path

from experiments.common import add_dsprites_option, kept_json, make_parser, write_figure
from experiments.geometry import problems
from experiments.geometry.report import side_by_side, tables
from experiments.geometry.trials import METHODS, Budget, run_method


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("geometry", __doc__)
    parser.add_argument(
        "--mnist", type=Path, help="folder of MNIST's IDX files; without it the digit is left out"
    )
    add_dsprites_option(parser)
    parser.add_argument("--only", nargs="+", metavar="PROBLEM", help="run only these, such as swiss-roll")
    parser.add_argument("--resume", action="store_true", help="keep the results that are already in --out")
    options = parser.parse_args(arguments)

    budget = Budget(factors=(0.1, 1), seeds=1, effort=0.05, scored_rows=60) if options.quick else Budget()
    chosen = [problems.v_shape()]
    if not options.quick:
        chosen += [problems.roll(), problems.crossed_sprites(options.dsprites)]
    if options.mnist and not options.quick:
        chosen += [problems.rotated_digit(options.mnist, uniform=uniform) for uniform in (True, False)]
    if options.only:
        names = [problem.name for problem in chosen]
        if not set(options.only) <= set(names):
            parser.error(f"--only takes any of {', '.join(names)}")
        chosen = [problem for problem in chosen if problem.name in options.only]

    results: dict = {problem.name: {} for problem in chosen}
    for problem in chosen:
        for name in METHODS:
            path = options.out / ("quick" if options.quick else problem.name) / f"{name}.json"
            run = partial(run_method, problem, name, budget)
            results[problem.name][name] = kept_json(path, run, resume=options.resume)

    markdown = tables(results)
    print(markdown)
    (options.out / "tables.md").write_text(markdown, encoding="utf-8")
    write_figure(options.out / "embeddings.png", side_by_side(chosen, results))


if __name__ == "__main__":
    main()
