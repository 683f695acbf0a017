"""Compress image embeddings, and write the test rows as they are decoded at each width."""

import argparse
from pathlib import Path

import numpy as np

from aebound import read_data
from aebound.evaluate import intrinsic_dimension
from experiments.common import make_parser, write_figure, write_json, write_table
from experiments.ordered import dinov2
from experiments.ordered.problems import Problem, shuffled
from experiments.ordered.report import curves_figure
from experiments.ordered.runs import BOTTLENECKS, Runs, add_training_options
from experiments.ordered.widths import likelihood_row

_RATE = 0.05


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("ordered-embeddings", __doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--embeddings", type=Path, help="one embedding a row, such as CLIP's of MS-COCO")
    source.add_argument("--fashion-mnist", type=Path, help="its IDX file of images, for the DINOv2 stand-in")
    parser.add_argument("--rows", type=int, default=12_500, help="the most rows to use")
    add_training_options(parser)
    options = parser.parse_args(arguments)

    name, label, values = read_embeddings(options, 500 if options.quick else options.rows)
    # As in the paper, the bottleneck is half as wide as the embedding.
    width = values.shape[1] // 2
    widths = sorted({2**power for power in range(width.bit_length())} | {width})
    problem = Problem(label, values, width, _RATE, tuple(widths[1 : 2 if options.quick else None : 2]))
    runs = Runs.start(problem, name, options, "dense")
    result = runs.curves(("linear",) if options.quick else BOTTLENECKS)
    training, _, test = problem.split()
    result["likelihood_ratio"] = dict(zip(result["ordered"], likelihood_row(result)[2:], strict=False))
    result["intrinsic_dim"] = str(intrinsic_dimension(training, seed=options.seed))

    write_json(options.out / "embeddings.json", result)
    write_figure(options.out / "embeddings.png", curves_figure([result]))
    curves = {"PCA": result["pca"], **result["ordered"], "separate": dict(result["separate"])}
    write_table(
        options.out / "embeddings.md",
        ["error ÷ variance, at width", *problem.separate],
        [
            [method, *(f"{errors[size] / result['total_variance']:.1%}" for size in problem.separate)]
            for method, errors in curves.items()
        ],
    )
    model = runs.ordered("linear")
    codes = model.transform(test)
    decoded = {f"width_{size}": model.inverse_transform(codes[:, :size]) for size in widths}
    np.savez(options.out / "decoded.npz", original=test, **decoded)


def read_embeddings(options: argparse.Namespace, rows: int) -> tuple[str, str, np.ndarray]:
    """A name for files, a label for figures, and the rows. The stand-in is computed once and kept."""
    if options.embeddings:
        name = options.embeddings.stem
        return name, name, shuffled(read_data(options.embeddings).values, rows, options.seed)
    cache = options.out / f"dinov2-{rows}.npy"
    if not cache.exists():
        images = read_data(options.fashion_mnist)
        embeddings = dinov2.embed(images.values[:rows].reshape(-1, *images.feature_shape))
        options.out.mkdir(parents=True, exist_ok=True)
        np.save(cache, embeddings)
    return "dinov2", "DINOv2 of Fashion-MNIST (stand-in)", shuffled(np.load(cache), rows, options.seed)


if __name__ == "__main__":
    main()
