"""Files are run in onnxruntime on real rows, which the export's own check never sees. Nothing is trained."""

import json
import shutil
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnx.utils
import onnxruntime
import pandas as pd
import pytest

from aebound import Autoencoder, InputError, ReadOptions, load, read_data
from aebound.data import Scaling
from aebound.estimator import restored
from aebound.estimator.export.probes import complete_rows
from aebound.models import Architecture, Model, initial_model, sigmoid_architecture
from tests.cli.conftest import cli as cli
from tests.estimator.samples import NAMES, frame

SAVED = Path(__file__).parent
ORIGINALS = jnp.cumsum, nn.MultiHeadAttention.__call__
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson([0.5, 3, 10, 30, 5], (300, 5)) * 1.0, columns=NAMES)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pca(rows, scale="standard", **reading):
    return Autoencoder(2, scale=scale, network="pca").fit(read_data(rows, ReadOptions(**reading)))


@cache
def plain():
    return pca(frame())


def exported(model, **options):
    """A function from rows to the three outputs."""
    model.to_onnx("model.onnx", **options)
    session = onnxruntime.InferenceSession("model.onnx")
    dtype = {"tensor(float)": np.float32, "tensor(double)": np.float64}[session.get_inputs()[0].type]
    return lambda rows: session.run(
        ["codes", "reconstruction", "row_error"], {"rows": np.asarray(rows, dtype)}
    )


def assert_follows(run, model, rows, errors=None):
    codes, reconstruction, found = run(rows)
    np.testing.assert_allclose(codes, model.transform(rows), atol=1e-5, equal_nan=False)
    decoded = model.inverse_transform(codes).reshape(len(codes), -1)
    assert (abs(reconstruction - decoded) <= 1e-4 * model.scaling_.span + 1e-5 * abs(decoded)).all()
    np.testing.assert_allclose(found, model.row_errors(rows) if errors is None else errors, 1e-3, 1e-6)


def assert_refuses_only(run, rows, refused):
    for output in run(rows):
        unknown = np.isnan(output).reshape(len(rows), -1)
        assert unknown[refused].all() and not np.delete(unknown, refused, axis=0).any()


def with_gaps(rows):
    return rows.mask(np.random.default_rng(1).random(rows.shape) < 0.15).dropna(how="all")


@pytest.mark.parametrize("scale", ["shared", "standard", "robust"])
def test_a_scaling_holds_for_far_rows_and_for_a_constant_that_moves(scale):
    model = pca(frame().assign(noise=np.tile([1, 1 + 4e-16], 150)), scale)
    rows = frame(40, seed=1).assign(noise=[1, 1, 1.5, -3] * 10).astype(np.float32)
    rows.iloc[:4, :4] *= 20
    assert_follows(exported(model), model, rows)


def test_counts_of_any_depth_with_gaps_at_their_rows_depth():
    model = pca(with_gaps(COUNTS), "counts", missing="mean")
    run = exported(model)
    assert_follows(run, model, pd.concat([with_gaps(COUNTS * 7), COUNTS[:1] * 0]))
    assert_refuses_only(run, [[1, 2, 3, 4, 5], [1, -2, 3, 4, 5]], [1])


def test_a_marker_that_decoded_rows_often_hold():
    model = pca(COUNTS, "counts", missing_value=0)
    assert_refuses_only(exported(model), [[1, 2, 3, 4, 5], [0, 2, 3, 4, 5]], [1])


@pytest.mark.parametrize(
    "shape",
    [
        Architecture("pca", (30,), 3, components=3, constrained=True),
        Architecture("conv", (5, 6), 3, (8,), (8,), channels=(4, 4), components=6),
        sigmoid_architecture(30, 3),
    ],
    ids=lambda shape: shape.network,
)
def test_a_network_at_any_batch_size(shape):
    rng = np.random.default_rng(0)
    rows = rng.random((60, 30), np.float32)
    saved = Autoencoder(3, scale="none", network="pca").fit(rows.reshape(60, *shape.feature_shape))._saved
    start = initial_model(shape, rows, seed=0, lipschitz=0.5 if shape.constrained else None)
    # A network starts as PCA, with its hidden layers shut off.
    params = jax.tree.map(
        lambda w: w + rng.normal(0, 0.2, w.shape).astype(w.dtype), start.variables["params"]
    )
    model = restored(replace(saved, model=replace(start, variables=start.variables | {"params": params})))
    run = exported(model)
    assert not shape.constrained or model.lipschitz_ > 0.45, "The limit does not bind"
    for count in (1, 60):
        assert_follows(run, model, rows[:count])


def test_a_narrowed_model_of_format_1_and_its_two_halves():
    model, rows = load(SAVED / "format-1", 1), frame(9, seed=1).astype(np.float32)
    run = exported(model)
    assert_follows(run, model, rows)
    codes, reconstruction, _ = run(rows)
    halves = (("rows", "codes", rows.to_numpy(), codes), ("codes", "reconstruction", codes, reconstruction))
    for takes, gives, given, expected in halves:
        onnx.utils.extract_model("model.onnx", "half.onnx", [takes], [gives])
        found = onnxruntime.InferenceSession("half.onnx").run(None, {takes: given})[0]
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_column_that_float32_would_lose_makes_the_input_float64():
    rows = frame().assign(speed=lambda rows: 1e6 + 0.01 * rows.speed)
    model = pca(rows)
    assert_follows(exported(model), model, rows)
    # Rows that are float32 already are still scaled in float64.
    assert_follows(exported(model, input_type="float32", overwrite=True), model, rows.astype(np.float32))


def test_the_file_names_its_columns_and_refuses_what_transform_refuses():
    run, rows = exported(plain()), frame(5).to_numpy(copy=True)
    rows[1:4, 0] = np.nan, np.inf, 1e30
    assert_refuses_only(run, rows, [1, 2, 3])
    session = onnxruntime.InferenceSession("model.onnx")
    assert [(each.name, each.shape, each.type) for each in session.get_inputs()] == [
        ("rows", ["batch", 5], "tensor(float)")
    ]
    assert json.loads(session.get_modelmeta().custom_metadata_map["columns"]) == NAMES
    assert (jnp.cumsum, nn.MultiHeadAttention.__call__) == ORIGINALS


def test_a_marker_is_filled_only_in_its_own_column():
    model = pca(with_gaps(frame()).assign(site="north"), missing="mean", missing_value="load=0")
    assert_follows(exported(model), model, with_gaps(frame(30, seed=1)).assign(load=0.0, heat=0.0))


def test_a_marker_whose_position_is_not_known_is_refused():
    model = pca(frame().assign(site="north")[["site", *NAMES]], missing_value="1=-9999")
    with pytest.raises(InputError, match="column's name in place of its position"):
        model.to_onnx("model.onnx")


def test_masked_cells_are_completed_and_their_rows_get_no_error():
    rng = np.random.default_rng(0)
    rows = with_gaps(pd.DataFrame(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 12)))).to_numpy()
    model = pca(rows + 0.05 * rng.normal(size=rows.shape), missing="mask")
    assert model.model_.filler.loadings.shape[1] >= 3
    run = exported(model)
    assert_follows(run, model, rows, np.where(np.isnan(rows).any(axis=1), np.nan, model.row_errors(rows)))
    assert_refuses_only(run, [np.ones(12), np.full(12, np.nan)], [1])


def test_the_probes_fill_the_box_without_saturating_it():
    model = load(SAVED / "format-2")
    codes = model.transform(complete_rows(model._saved))
    assert np.mean((codes > 0) & (codes < 1)) > 0.8 and np.ptp(codes, axis=0).max() > 0.8


@dataclass(frozen=True, eq=False)
class Mistraced(Scaling):
    """Slightly wrong in one direction, and only when it is traced."""

    direction: str = "apply"

    def formula(self, dtype=np.float64):
        scale = super().formula(dtype)
        return lambda rows: scale(rows) + self._slip(rows, "apply")

    def inverse_formula(self, values):
        return super().inverse_formula(values + self._slip(values, "invert"))

    def _slip(self, values, direction):
        return 0.002 * (direction == self.direction and not isinstance(values, np.ndarray))


@pytest.mark.parametrize(("direction", "output"), [("apply", "codes"), ("invert", "reconstruction")])
def test_a_wrong_file_replaces_nothing(direction, output):
    saved, earlier = plain()._saved, Path("model.onnx")
    model = restored(replace(saved, scaling=Mistraced(**vars(saved.scaling), direction=direction)))
    earlier.write_text("earlier")
    with pytest.raises(InputError, match=f"'{output}' differs"):
        model.to_onnx(earlier, overwrite=True)
    assert list(Path().iterdir()) == [earlier] and earlier.read_text() == "earlier"


def test_what_onnx_cannot_say_is_named(monkeypatch):
    as_codes = Model.as_codes

    def through_the_host(model, centred):
        traced = not isinstance(centred, np.ndarray)
        return as_codes(model, jax.pure_callback(np.tanh, centred, centred) if traced else centred)

    monkeypatch.setattr(Model, "as_codes", through_the_host)
    with pytest.raises(InputError, match=r"cannot be written as ONNX: .*pure_callback"):
        plain().to_onnx("model.onnx")


def test_without_the_extra_the_message_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax2onnx", None)
    with pytest.raises(InputError, match=r"pip install '\.\[onnx\]'"):
        plain().to_onnx("model.onnx")


def test_the_command(cli):
    shutil.copytree(SAVED / "format-2", "model")
    line = "export model --out model.onnx"
    report = cli(f"{line} --latent 2 --json").json
    assert (report["latent_dim"], report["input_type"], report["missing"]) == (2, "float32", "refuse")
    assert 0 < max(report["differences"].values()) < 1e-4
    assert cli(line).refused("Give --force")
    assert cli(f"{line} --force --latent 99").refused("no model of size 99")
    assert cli("export model --out data.csv --force").refused("ends in .onnx")
    assert "float64 rows" in cli(f"{line} --force --input-type float64").out
