"""Train freely on MNIST plus noise, and draw each size's error beside its proved floor.

Checkpoints are kept in the output folder, so a second run trains nothing.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from aebound import find_latent_size, read_data
from aebound.report.plots.figures import BLUE, GREY, size_axis, style
from aebound.report.reports import SizeReport
from experiments.common import make_parser, new_figure, write_figure, write_table

NOISE = 0.3
_SIZES = (1, 2, 4, 10, 20, 32, 64)


def noisy_images(data: Path | None) -> np.ndarray:
    """Pixels in [0, 1] plus noise, which is not clipped."""
    source = "tfds:mnist:train" if data is None else data / "mnist" / "train-images-idx3-ubyte.gz"
    x = read_data(source).values.astype(np.float32) / 255
    return x + NOISE * np.random.default_rng(0).standard_normal(x.shape, np.float32)


def draw(report: SizeReport) -> Figure:
    sizes = [row.latent_dim for row in report.sizes]
    errors, floors = ([getattr(row, name) for row in report.sizes] for name in ("error", "floor"))
    figure = new_figure(7.5, 4.4)
    axes = figure.subplots()
    axes.plot(sizes, errors, "o-", color=BLUE, linewidth=2, markersize=5)
    axes.plot(sizes, floors, "s-", color="black", linewidth=2, markersize=4)
    axes.fill_between(sizes, floors, color=GREY, alpha=0.3, linewidth=0)
    axes.text(4.2, errors[2] + 4, "reached by trained networks", color=BLUE)
    axes.text(4.2, floors[2] + 2, "proved floor")
    impossible = (
        "Impossible for any autoencoder of that size\nwhose decoder is no steeper than the trained one"
    )
    axes.text(1.15, floors[0] / 2.5, impossible)
    title = f"MNIST with a known noise of {NOISE}: the least error lies between the lines"
    style(axes, title, "latent size", "squared error on new images")
    size_axis(axes, sizes)
    axes.set_xticks(sizes)
    axes.set_ylim(0, None)
    axes.margins(x=0.02)
    return figure


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("noisy-mnist", __doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds mnist/")
    options = parser.parse_args(arguments)
    x = noisy_images(options.data)
    report = find_latent_size(
        x[:3000] if options.quick else x,
        0.9,
        latent_dims=_SIZES,
        noise=NOISE,
        scale="none",
        effort=0.05 if options.quick else 1.0,
        checkpoints=options.out / "checkpoints",
    )
    lines = [
        [r.latent_dim, f"{r.lipschitz:,.0f}", f"{r.error:.1f}", f"{r.floor:.1f}", f"{r.floor / r.error:.0%}"]
        for r in report.sizes
    ]
    write_table(options.out / "table.md", ["l", "bound on K", "test error", "floor", "floor ÷ error"], lines)
    write_figure(options.out / "noise-floor.png", draw(report))
    print(report.sentence)


if __name__ == "__main__":
    main()
