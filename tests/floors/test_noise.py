"""Floors from a stated noise: their values, their way through the jobs, and what refutes them."""

import math

import numpy as np
import pandas as pd
import pytest

from aebound import (
    InputError,
    OverfitMonitor,
    ReadOptions,
    SampleFloors,
    bounds,
    error_floor,
    find_latent_size,
    read_data,
    train_autoencoder,
)
from aebound.cli import run
from aebound.floors.noise import Noise
from aebound.floors.policy import Reached, standing
from aebound.jobs import find_floors
from experiments.floors.noise import FALSE, TRUE, is_refused
from tests.data.large import shrink_limits


def noisy(deviations=1.0, rows=400, columns=60):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns))
    return signal + deviations * rng.normal(size=(rows, columns))


def test_the_floor_is_the_better_of_the_two_theorems():
    deviations = np.r_[np.zeros(10), np.geomspace(0.1, 1, 50)]
    x = noisy(deviations)
    at_k, steep, free = (error_floor(x, 2, k, noise=deviations) for k in (100, 1e15, math.inf))
    assert (at_k.kind, at_k.method, steep.method, free.method) == ("proved", "noise", *["noise-bits"] * 2)
    assert at_k.value == pytest.approx(float(bounds.noise_floor(deviations**2, 2, 100)), rel=1e-3)
    assert steep.value == free.value == pytest.approx(float(bounds.bits_floor(deviations**2, 64)), rel=1e-3)
    assert "neither clipped" in at_k.note and "float32" in free.note


def test_rounded_rows_that_a_code_holds_exactly_have_no_floor():
    x = np.random.default_rng(0).normal(size=(2000, 8)).round()
    assert np.ptp(x) < 16  # So eight columns fit in the 32 bits of one unit.
    assert bounds.bits_floor(np.ones(8), 32) > 0.03
    assert error_floor(x, 1, math.inf, noise=1).value == 0
    assert error_floor(x, 1, 10, noise=1).value > 2


@pytest.mark.parametrize("name", [*TRUE, *FALSE])
def test_the_rows_refute_only_a_false_noise(name):
    assert is_refused((TRUE | FALSE)[name](np.random.default_rng(1), 1000, 30)) == (name in FALSE)


def test_noise_that_persists_is_not_refused_for_one_quiet_column():
    rng = np.random.default_rng(0)
    assert not any(is_refused(TRUE["noise that persists (0.9)"](rng, 64, 2000)) for _ in range(5))


def test_more_columns_than_rows():
    x = noisy(rows=60, columns=1000)
    assert not is_refused(x)
    assert is_refused(0.7 * x)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (lambda x: 0 * x[:, 0], "column 0 is constant"),
        (lambda x: 0.1 * x[:, 0], "column 0 varies by only"),
        (lambda x: x[:, 0].clip(0), "column 0 looks clipped"),
        (lambda x: np.where(x[:, 2] > 0, 0, x[:, 0]), "column 0 is exactly 0"),
        (lambda x: 5 * x[:, 0].round(), "steps of 5"),
        (lambda x: x[:, 1], "in some directions"),
    ],
)
def test_a_refusal_names_its_evidence(column, words):
    x = noisy()
    x[:, 0] = column(x)
    with pytest.raises(InputError, match=f"refutes noise: .*{words}"):
        SampleFloors(x, noise=1)


def test_a_column_without_noise_must_not_reveal_that_of_another():
    x, deviations = noisy(), np.r_[0, np.ones(59)]
    SampleFloors(x, noise=deviations)
    x[:, 0] = x[:, 1]
    with pytest.raises(InputError, match="in some directions"):
        SampleFloors(x, noise=deviations)


@pytest.mark.parametrize(
    "stated", [-1, math.nan, math.inf, "1", True, [1, 1], [[1], [1, 1]], np.ones((10, 6))]
)
def test_a_noise_that_is_no_deviation_is_refused(stated):
    with pytest.raises(InputError, match=r"^noise (must|has)"):
        SampleFloors(noisy().reshape(-1, 6, 10), noise=stated)


def test_a_noise_may_be_an_image_or_be_named():
    deviations = np.linspace(0, 1, 60)
    x, names = noisy(deviations), [f"band{j}" for j in range(60)]
    image = SampleFloors(x.reshape(-1, 6, 10), noise=deviations.reshape(6, 10))
    named = SampleFloors(pd.DataFrame(x, columns=names), noise=pd.Series(deviations, names)[::-1])
    np.testing.assert_array_equal(image.noise.deviations, deviations)
    np.testing.assert_array_equal(named.noise.deviations, deviations)


def test_held_out_errors_refute_the_noise():
    floors = SampleFloors(noisy(), noise=1).floors(2, math.inf)
    with pytest.raises(InputError, match=r"^noise is too high"):
        standing(floors, [Reached(2, 1e9, 5.0, 0.1, conclusive=True)])


@pytest.mark.parametrize("scale", ["none", "shared", "standard", "minmax"])
def test_the_noise_is_scaled_with_the_rows(scale):
    units = np.geomspace(1, 1000, 60) if scale in ("standard", "minmax") else 50
    x = np.random.default_rng(1).normal(size=(1000, 60))
    report = find_floors(x * units, [1], noise=units, scale=scale)
    assert report.sizes[0].floor / report.total_variance == pytest.approx(2 ** (-64 / 60), rel=0.03)


def test_a_scaling_that_is_not_affine_is_refused():
    with pytest.raises(InputError, match="robust scaling is not affine"):
        find_floors(noisy(), noise=1, scale="robust")


def test_filled_cells_hold_no_noise():
    x = noisy()
    x[::2, :30] = np.nan
    report = find_floors(read_data(x, ReadOptions(missing="mean")), [1], noise=1, scale="none")
    assert report.sizes[0].floor == pytest.approx(30 * 2 ** (-64 / 30), rel=1e-3)
    assert any("none is counted in column 0" in note for note in report.notes)
    x[1, 30:] = np.nan
    with pytest.raises(InputError, match="A missing cell holds no noise"):
        find_floors(read_data(x, ReadOptions(missing="mean")), noise=1)


def test_a_streamed_file_has_a_floor_unless_its_gaps_were_filled(tmp_path, monkeypatch):
    shrink_limits(monkeypatch.setattr)
    x, path = noisy(rows=2000), tmp_path / "x.npy"
    x[7, 3] = np.nan
    np.save(path, x)
    dropped, filled = (read_data(path, ReadOptions(missing=how), stream=True) for how in ("drop", "mean"))
    assert dropped.stream is not None
    floor = find_floors(dropped, [1], noise=1, scale="none").sizes[0].floor
    assert floor == pytest.approx(60 * 2 ** (-64 / 60), rel=1e-3)
    with pytest.raises(InputError, match="A missing cell holds no noise"):
        find_floors(filled, noise=1)


def test_the_noise_alone_rules_out_sizes(tmp_path, capsys):
    x = noisy(columns=200)
    report = find_floors(x, [1, 9, 10], max_error=25, noise=1, scale="none")
    # 200·2^(−64·l/200) falls to 25 at l = 9.4.
    assert [row.ruled_out for row in report.sizes] == [True, True, False]
    assert [row.least_lipschitz == math.inf for row in report.sizes] == [True, True, False]
    assert report.sentence.startswith("No autoencoder with 9 or fewer float32 units has an error of")
    np.save(tmp_path / "x.npy", x)
    assert run(["floor", str(tmp_path / "x.npy"), "--noise", "1", "--out", str(tmp_path / "out")]) == 0
    assert "With float32 codes and any K" in capsys.readouterr().out


def test_the_search_still_measures_the_sizes_that_the_noise_forbids():
    x, options = noisy(columns=200), {"max_error": 25, "scale": "none", "network": "pca"}
    plain, report = (find_latent_size(x, latent_dims=[2, 20], noise=sd, **options) for sd in (None, 1))
    assert [row.error for row in report.sizes] == [row.error for row in plain.sizes]
    assert (plain.noise_forbids, report.noise_forbids) == (None, 9)
    assert report.sentence.endswith("the noise alone forbids it.")
    for row in report.sizes:
        expected = Noise.unchecked(1, 200).floor(row.latent_dim, row.lipschitz).value
        assert (row.floor_kind, row.floor) == ("proved", pytest.approx(expected, rel=1e-4))
        assert row.error / 3 < row.floor < row.error
    limited = find_latent_size(x, latent_dims=[2, 20], noise=1, lipschitz=10, **options)
    assert all(row.removed for row in limited.sizes)


def test_training_reports_the_floor():
    report = train_autoencoder(noisy(), 2, noise=1, network="pca")
    assert report.floor_kind == "proved" and 0.6 < report.floor / report.error < 1
    assert any("additive Gaussian" in note for note in report.notes)


@pytest.mark.parametrize("rows", [{"x": noisy()}, {"input_dim": 60}])
def test_the_monitor_needs_no_box_for_the_bits_floor(rows):
    monitor = OverfitMonitor(**rows, latent_dim=1, reduction="sum", latent_range=None, noise=1)
    assert monitor.update(29, lipschitz=5).status == "no evidence"
    verdict = monitor.update(28, lipschitz=5)  # The floor is 60·2^(−64/60) = 28.6.
    assert verdict.status == "overfit" and "float32" in str(verdict)
    with pytest.raises(InputError, match="check noise"):
        monitor.update(28, lipschitz=5, validation_error=10)


def test_a_noise_of_zero_gives_a_floor_of_zero():
    assert Noise.unchecked(0, 5).floor(1, 1.0).value == 0


def test_rounding_that_leaves_no_repeats_gives_no_false_floor():
    # A float32 factor and 100 small offsets fit in 14 units, with no error.
    rng = np.random.default_rng(0)
    signal = rng.uniform(0, 3e4, (200, 1)) * rng.uniform(0.5, 1, 100) * rng.choice([-1, 1], 100)
    rows = np.round(signal + rng.normal(0, 0.01, signal.shape), 2)
    assert SampleFloors(rows, noise=0.01).floors(14, math.inf)[0].proved.value == 0


def test_a_named_noise_that_lacks_a_column_is_refused():
    table = pd.DataFrame(noisy()).add_prefix("x")
    with pytest.raises(InputError, match="lacks 'x0'"):
        SampleFloors(table, noise=pd.Series(1.0, ["y", *table.columns[1:]]))


def test_rare_rows_that_validation_misses_do_not_make_the_noise_forbid_a_size():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(3000, 200))
        rows[rng.choice(3000, 12, replace=False)] += 60 * rng.choice([-1, 1], 200)
        options = {"noise": 1, "scale": "none", "network": "pca", "keep_outliers": True}
        assert not find_latent_size(rows, 0.9, latent_dims=[2], **options).noise_forbids
