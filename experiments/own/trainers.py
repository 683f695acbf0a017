"""How many calls the search makes of a user's trainer, beside bisection and beside trying every size.

It needs `torch` and `pythae`.
"""

import logging
from bisect import bisect_left
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from aebound import find_latent_size, read_data
from experiments.common import make_parser, write_table
from experiments.own import foreign
from experiments.size.cases import CASES

_MOST_TRIED = 64
# The data, the trainer and the share to keep. They were fixed before the first run.
PROBLEMS = [
    ("digits", foreign.torch_dense, 0.9),
    ("digits as images", foreign.torch_conv, 0.85),
    ("digits", foreign.pythae_vae, 0.8),
    ("digits", foreign.sklearn_nmf, 0.9),
    ("ecg", foreign.torch_dense, 0.95),
    ("turbofan", foreign.torch_dense, 0.9),
    ("manifold", foreign.torch_dense, 0.9),
    ("cancer", foreign.torch_dense, 0.95),
    ("pump", foreign.torch_dense, 0.95),
    ("milk", foreign.sklearn_nmf, 0.9999),
]


def compare(data, trainer, keep, effort):
    trained = {}

    def once(size, *rows):
        if size not in trained:
            trained[size] = trainer(size, *rows)
        return trained[size]

    report = find_latent_size(data, keep, trainer=once, effort=effort)
    called = list(trained)

    @cache
    def passes(size):
        return bool(find_latent_size(data, keep, trainer=once, latent_dims=[size], network="pca").latent_dim)

    sizes, bisected = range(1, report.columns + 1), []
    bisect_left(sizes, True, key=lambda size: bisected.append(size) or passes(size))
    span = "{} to {}".format(*report.latent_dim_range) if report.latent_dim else ""
    every = next(filter(passes, sizes[:_MOST_TRIED]), None)
    return [every, report.latent_dim, span, ", ".join(map(str, called)), len(called), len(bisected)]


def main(arguments=None):
    parser = make_parser("own", __doc__)
    parser.add_argument("--real", type=Path, help="the folder with the files of real data")
    options = parser.parse_args(arguments)
    if options.real is None and not options.quick:
        parser.error("a full run needs --real")
    logging.disable(logging.INFO)
    lines = []
    for name, trainer, keep in PROBLEMS[3:4] if options.quick else PROBLEMS:
        data = read_data(load_digits().images if name == "digits as images" else CASES[name][0](options.real))
        found = compare(data, trainer, keep, 0.05 if options.quick else 1)
        lines.append([name, trainer.__name__, f"{100 * keep:g}%", *found])
        print(lines[-1], flush=True)
    lines.append(["mean", *[""] * 6, *np.mean([line[-2:] for line in lines], axis=0).round(1)])
    headings = [
        "data",
        "trainer",
        "keep",
        "every size",
        "answer",
        "plausibly",
        "sizes called",
        "calls",
        "bisection",
    ]
    write_table(options.out / "trainers.md", headings, lines)


if __name__ == "__main__":
    main()
