from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from aebound.data import read_data
from aebound.jobs.floors import floors_for_entropy
from aebound.jobs.train import colouring, train_autoencoder
from aebound.report.findings import Colouring
from aebound.report.plots.figures import png_bytes
from aebound.report.plots.training import plot_latent, plot_reconstructions
from tests.estimator.samples import frame


@pytest.fixture(scope="module")
def report():
    return train_autoencoder(frame(), 2, network="pca", color="load")


def coloured(report, name, values):
    colours = Colouring(name, np.resize(np.array(values, dtype=object), 300))
    return plot_latent(replace(report, samples=replace(report.samples, colours=colours)))


def test_the_latent_picture_shows_the_codes_coloured_by_their_own_rows(report):
    dots = plot_latent(report).axes[0].collections[0]
    np.testing.assert_allclose(dots.get_offsets(), report.model.transform(frame()), atol=1e-6)
    np.testing.assert_allclose(dots.get_array(), frame()["load"])


def test_names_and_classes_are_drawn_as_text(report):
    classes = ["$\\frac{$", "_hidden", "名前"]
    figure = coloured(report, "cost $a_b_c$", classes)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == classes
    assert png_bytes(figure).startswith(b"\x89PNG")
    assert png_bytes(coloured(report, "$\\oops{$", [*map(str, range(50)), ""])).startswith(b"\x89PNG")


def test_classes_are_in_numeric_order_and_the_rarest_are_pooled(report):
    def legend(values):
        return [text.get_text() for text in coloured(report, "class", values).legends[0].get_texts()]

    assert legend(["10", "9", "-1"]) == ["-1", "9", "10"]
    assert legend([f"s{i}" for i in range(100)])[18:] == ["(others)"]


@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
def test_reconstructions_share_their_originals_range(channels):
    images = np.random.default_rng(0).uniform(0, 255, (2, 4, 4, *channels))
    top, _, bottom, _ = (axes.images[0].get_array() for axes in plot_reconstructions(images, images / 2).axes)
    assert bottom.max() < 0.51 < top.max()


def test_the_floor_plot_draws_the_reports_numbers():
    report = floors_for_entropy(100, 0.0, [1, 10, 60], 0.1, max_error=5)
    drawn = {line.get_label(): list(line.get_ydata()) for axes in report.plot().axes for line in axes.lines}
    assert drawn["floor (proved)"] == [row.floor for row in report.sizes]
    assert drawn["the paper's floor"] == [row.paper_floor for row in report.sizes]
    assert drawn["least K (proved)"] == [row.least_lipschitz for row in report.sizes]


def test_times_are_shaded_in_order(report):
    days = pd.date_range("1970-01-01", periods=299).astype(str).tolist()
    figure = coloured(report, "day", [*days, ""])
    np.testing.assert_array_equal(figure.axes[0].collections[0].get_array()[:299], range(299))
    assert not figure.legends and png_bytes(figure).startswith(b"\x89PNG")


def test_digits_are_coloured_by_their_label():
    np.testing.assert_array_equal(colouring(read_data("digits"), "label").values, load_digits().target)
