"""Table 1 of the lower-bound paper: Algorithm 1 over eight latent sizes, as published and with K enforced."""

import argparse
from collections.abc import Callable

import numpy as np

from aebound import bounds
from aebound.search.algorithm_one import algorithm_one
from experiments.common import markdown_table, new_figure, write_figure, write_json
from experiments.lower_bound.paper_data import SYNTHETIC, Problem, synthetic_problem
from experiments.lower_bound.paper_training import PAPER_LIPSCHITZ, Run, measure_all, training_parser

SIZES = (1, 2, 4, 10, 20, 40, 46, 48)
MAX_ERROR, ROWS, EPOCHS = 4.5, 5000, 500
# The paper's figures, only for comparison.
PUBLISHED = {
    "uniform": {
        "floor": (5.4913, 5.2123, 4.7388, 3.6165, 2.1986, 0.3174, 0.0321, 0.0015),
        "error": (8.343, 8.328, 8.225, 7.661, 6.719, 4.976, 4.456, 4.285),
    },
    "truncated-normal": {
        "floor": (5.3765, 5.1011, 4.6336, 3.5257, 2.1289, 0.2916, 0.0250, 0.0009),
        "error": (7.989, 7.972, 7.886, 7.324, 6.417, 4.771, 4.268, 4.104),
    },
}
COLUMNS = {
    "latent_dim": ("l", "d"),
    "published_floor": ("F̂*, published", ".4f"),
    "floor": ("F̂*", ".4f"),
    "published_error": ("error, published", ".3f"),
    "error": ("error", ".3f"),
    "error_deviation": ("±", ".3f"),
    "error_off_by": ("off by", "+.1%"),
    "certified_lipschitz": ("its K", ".3g"),
    "certified_sharp_floor": ("G* at its K", ".3f"),
    "sound_floor": ("floor, K = 0.1001", ".3f"),
    "enforced_error": ("error, K enforced", ".3f"),
}


def main(argv: list[str] | None = None) -> None:
    parser = training_parser("table_1", __doc__)
    parser.add_argument("--enforced-repeats", type=int, help="runs with K enforced (default: --repeats)")
    options = parser.parse_args(argv)
    tables = {name: measure_table(name, options) for name in SYNTHETIC}
    for name, table in tables.items():
        print(f"\n{name}\n\n{as_markdown(table['sizes'])}\n")
        for version in ("published", "sound"):
            print("{}: skipped {skipped}, selected {selected}".format(version, **table[version]))
    draw(tables, options)
    write_json(options.out / "table_1.json", tables)


def measure_table(name: str, options: argparse.Namespace) -> dict:
    repeats = 1 if options.quick else options.repeats
    enforced_repeats = 1 if options.quick else options.enforced_repeats or repeats
    problems = [synthetic_problem(name, ROWS, seed) for seed in range(max(repeats, enforced_repeats))]
    trained_sizes, epochs = (SIZES[-1:], 10) if options.quick else (SIZES, EPOCHS)

    def last_points(size: int, count: int, lipschitz: float | None = None) -> list[dict]:
        runs = [Run(problems[seed], size, epochs, seed, lipschitz=lipschitz) for seed in range(count)]
        return [points[-1] for points in measure_all(runs, options.out)]

    free = {size: last_points(size, repeats) for size in trained_sizes}
    enforced = {size: last_points(size, enforced_repeats, PAPER_LIPSCHITZ) for size in trained_sizes}
    # A quick run has not trained every size.
    published, sound = (
        search(problems[0], floor, lambda size, own=own: mean_error(own[size]) if size in own else np.inf)
        for floor, own in (("paper-approx", free), ("sound", enforced))
    )

    sizes = []
    for position, size in enumerate(SIZES):
        row = {
            "latent_dim": size,
            "published_floor": PUBLISHED[name]["floor"][position],
            "floor": published.trials[position].floor,
            "published_error": PUBLISHED[name]["error"][position],
            "sound_floor": sound.trials[position].floor,
        }
        if size in free:
            errors = [point["test_error"] for point in free[size]]
            lipschitz = max(point["lipschitz"] for point in free[size])
            input_dim, entropy = problems[0].train.shape[1], problems[0].entropy
            row |= {
                "error": np.mean(errors),
                "error_deviation": np.std(errors, ddof=1) if repeats > 1 else None,
                "error_off_by": np.mean(errors) / row["published_error"] - 1,
                "certified_lipschitz": lipschitz,
                "certified_sharp_floor": float(bounds.sharp_floor(input_dim, size, lipschitz, entropy)),
                "enforced_error": mean_error(enforced[size]),
            }
        sizes.append(row)
    searches = {"published": published, "sound": sound}
    outcomes = {
        key: {"skipped": found.skipped, "selected": found.latent_dim} for key, found in searches.items()
    }
    return {"repeats": repeats, "enforced_repeats": enforced_repeats, "sizes": sizes, **outcomes}


def search(problem: Problem, floor: str, error_at: Callable[[int], float]):
    """Algorithm 1, with the paper's sizes, target and K."""
    return algorithm_one(
        problem.train,
        SIZES,
        max_error=MAX_ERROR,
        lipschitz=PAPER_LIPSCHITZ,
        entropy=problem.entropy,
        floor=floor,
        train_fn=lambda size: (None, error_at(size)),
    )


def mean_error(points: list[dict]) -> float:
    return float(np.mean([point["test_error"] for point in points]))


def as_markdown(sizes: list[dict]) -> str:
    shown = {key: column for key, column in COLUMNS.items() if sizes[-1][key] is not None}
    rows = (
        [format(row[key], spec) if key in row else "" for key, (_, spec) in shown.items()] for row in sizes
    )
    return markdown_table([heading for heading, _ in shown.values()], rows)


def draw(tables: dict[str, dict], options: argparse.Namespace) -> None:
    series = {
        "published_error": {
            "label": "unconstrained, published",
            "marker": "x",
            "linestyle": "",
            "color": "black",
        },
        "error": {"label": "unconstrained, reproduced", "marker": ".", "color": "C0"},
        "floor": {"label": "F̂*", "linestyle": "--", "color": "C0"},
        "enforced_error": {"label": "K = 0.1001 enforced", "marker": ".", "color": "C1"},
        "sound_floor": {"label": "floor for that K", "linestyle": "--", "color": "C1"},
    }
    figure = new_figure(8.4, 3.6)
    panels = figure.subplots(1, len(tables), sharey=True)
    for axes, (name, table) in zip(panels, tables.items(), strict=True):
        for key, style in series.items():
            axes.plot(SIZES, [row.get(key, np.nan) for row in table["sizes"]], **style)
        axes.axhline(MAX_ERROR, color="grey", linestyle=":", label="target")
        axes.set(title=name, xlabel="latent size", ylim=(0, None))
    panels[0].set_ylabel("test squared error, summed")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    write_figure(options.out / "table_1.png", figure)


if __name__ == "__main__":
    main()
