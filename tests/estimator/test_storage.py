import hashlib
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save

import aebound
from aebound import Autoencoder, InputError
from aebound.data import ReadOptions, read_data
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.estimator import storage
from aebound.estimator.fitted import Recipe
from aebound.models import initial_model
from aebound.training import plan_architecture
from aebound.training.fit import FitOptions
from tests.estimator.samples import NAMES, fitted, frame

FORMAT_1 = Path(__file__).parent / "format-1"
FORMAT_2 = Path(__file__).parent / "format-2"


@pytest.fixture
def folder(tmp_path):
    fitted().save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def sizes(tmp_path):
    """A folder of sizes 2, the default, and 3."""
    return shutil.copytree(FORMAT_2, tmp_path / "sizes", ignore=shutil.ignore_patterns("*.csv"))


@cache
def pca(size, method="vanilla"):
    """Its note tells which model a narrowed one came from."""
    saved = Autoencoder(size, method, network="pca").fit(frame())._saved
    return replace(saved, training=replace(saved.training, notes=(f"size {size}",)))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def weights(folder):
    return next(folder.glob("*.safetensors"))


def edited(change):
    def edit(folder):
        description = json.loads((folder / "model.json").read_text())
        change(description)
        (folder / "model.json").write_text(json.dumps(description))

    return edit


def own(description, part):
    return description["models"]["2"]["parts"][part]


def halved(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_a_loaded_model_is_the_saved_one(folder):
    saved, loaded, new = fitted(), aebound.load(str(folder)), frame(seed=1)
    codes = saved.transform(new)
    np.testing.assert_array_equal(loaded.transform(new[NAMES[::-1]]), codes)
    np.testing.assert_array_equal(loaded.inverse_transform(codes), saved.inverse_transform(codes))
    assert loaded.get_params() == saved.get_params()
    assert (loaded.lipschitz_, loaded.score(new)) == (saved.lipschitz_, saved.score(new))


@pytest.mark.parametrize(("network", "lipschitz"), [("conv", None), ("sigmoid", None), ("dense", 0.5)])
def test_every_kind_of_network_is_saved_whole(tmp_path, network, lipschitz):
    data = read_data(np.random.default_rng(0).uniform(size=(40, 4, 4)))
    rows = prepare_rows(data, RowOptions("minmax"))
    architecture = plan_architecture(network, 40, (4, 4), 2, constrained=lipschitz is not None)
    start = initial_model(architecture, rows.training, seed=0, lipschitz=lipschitz)
    saved = Recipe(2, FitOptions(network, lipschitz), RowOptions()).saved(start, rows, ())
    storage.write_models(tmp_path, [saved], 2, overwrite=False)
    loaded = aebound.load(tmp_path).model_
    assert loaded.architecture == architecture
    np.testing.assert_equal(loaded.variables, start.variables)
    assert aebound.load(tmp_path).feature_shape_ == (4, 4)


def test_what_is_saved_describes_the_fit_and_not_later_settings(tmp_path):
    model = Autoencoder(2, "ordered", network="pca", method_options={"rate": 0.5}).fit(frame())
    model.set_params(latent_dim=7, method="vanilla").save(tmp_path)
    loaded = aebound.load(tmp_path)
    assert (loaded.latent_dim, loaded.method, loaded.method_options) == (2, "ordered", {"rate": 0.5})
    assert loaded.ordered_


def test_a_model_loads_without_its_method(folder):
    edited(lambda saved: own(saved, "training")["parameters"].update(method="from-a-fork"))(folder)
    np.testing.assert_array_equal(aebound.load(folder).transform(frame()), fitted().transform(frame()))


@pytest.mark.parametrize(
    ("file", "size", "network", "ordered"),
    [
        (FORMAT_1 / "expected.csv", None, "dense", True),
        (FORMAT_2 / "expected-2.csv", None, "dense", False),
        (FORMAT_2 / "expected-3.csv", 3, "pca", False),
    ],
    ids=["format 1", "format 2", "format 2, size 3"],
)
def test_a_model_of_every_format_still_gives_its_codes(file, size, network, ordered):
    """Every release must pass this with the committed files. Never make them again."""
    model, expected = aebound.load(file.parent, size), pd.read_csv(file)
    codes = expected.filter(regex="^code_")
    np.testing.assert_allclose(model.transform(expected), codes, atol=1e-5)
    decoded = expected[[f"decoded {name}" for name in NAMES]].to_numpy()
    np.testing.assert_allclose((model.inverse_transform(codes) - decoded) / model.scaling_.span, 0, atol=1e-5)
    assert (model.network, model.ordered_, model.columns_) == (network, ordered, tuple(NAMES))


def test_a_model_of_format_1_loses_nothing_on_its_way_to_format_2(tmp_path):
    old = shutil.copytree(FORMAT_1, tmp_path / "old", ignore=shutil.ignore_patterns("*.csv"))
    edited(lambda saved: saved.update(scale="standard", distance_scale=1.5, notes=["Few rows."]))(old)
    edited(lambda saved: saved["data"].update(ignored=["id"]))(old)
    edited(lambda saved: saved["data"]["reading"].update(decimal="comma"))(old)
    before, arrays = json.loads((old / "model.json").read_text()), load_file(weights(old))

    aebound.load(old).save(old, overwrite=True)
    after = json.loads((old / "model.json").read_text())
    assert (after["format_version"], after["latent_dim"], len(contents(old))) == (2, 2, 2)
    assert after["parts"] == {
        "scaling": {"kind": "standard"},
        "data": {**before["data"], "feature_shape": [5]},
    }
    assert own(after, "network").items() >= before["architecture"].items()
    assert own(after, "training").pop("parameters").items() >= before["parameters"].items()
    assert own(after, "training") == {
        key: before[key] for key in ("method", "ordered", "distance_scale", "notes")
    }
    moved = {name.removeprefix("network/"): array for name, array in load_file(weights(old)).items()}
    np.testing.assert_equal(moved, arrays)


def test_each_size_is_read_from_its_own_file_alone(tmp_path):
    storage.write_models(tmp_path, [pca(4), pca(1), pca(2)], 2, overwrite=False)
    assert aebound.load(tmp_path).latent_dim == 2
    for size in (1, 2, 4):
        np.testing.assert_equal(
            aebound.load(tmp_path, np.int64(size)).model_.variables, pca(size).model.variables
        )

    kept = json.loads((tmp_path / "model.json").read_text())["models"]["4"]["weights_sha256"][:12]
    others = [path for path in tmp_path.glob("*.safetensors") if kept not in path.name]
    assert len(others) == 2
    for path in others:
        path.unlink()
    assert aebound.load(tmp_path, 4).transform(frame()).shape == (300, 4)


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (1, r"no model of size 1\. Saved sizes: 2, 3\.$"),
        (4, "Saved sizes"),
        (0, "at least 1"),
        ("2", "whole"),
    ],
)
def test_a_size_that_was_not_saved_is_refused(size, message):
    with pytest.raises(InputError, match=message):
        aebound.load(FORMAT_2, size)


@pytest.mark.parametrize(
    ("default", "width", "source"), [(5, 1, 5), (5, 3, 3), (2, 1, 3), (3, 4, 5), (5, 2, 2)]
)
def test_a_saved_size_comes_first_then_the_default_narrowed_then_the_nearest(
    tmp_path, default, width, source
):
    storage.write_models(tmp_path, [pca(2), pca(3, "ordered"), pca(5, "ordered")], default, overwrite=False)
    model = aebound.load(tmp_path, width)
    assert (model.latent_dim, model.notes_) == (width, (f"size {source}",))
    codes = aebound.load(tmp_path, source).transform(frame())
    np.testing.assert_allclose(model.transform(frame()), codes[:, :width], atol=1e-6)


def test_models_that_cannot_share_a_folder_are_refused_before_anything_is_written(tmp_path):
    renamed = replace(pca(1), schema=replace(pca(1).schema, columns=tuple("abcde")))
    for models, message in [
        ([pca(2), pca(2)], "differ"),
        ([pca(2), renamed], "share"),
        ([pca(1)], "default"),
    ]:
        with pytest.raises(ValueError, match=message):
            storage.write_models(tmp_path, models, 2, overwrite=False)
    assert not contents(tmp_path)


def test_saving_needs_no_scikit_learn(tmp_path):
    script = (
        "import sys; from pathlib import Path; from aebound.estimator import storage\n"
        "source, copy = map(Path, sys.argv[1:])\n"
        "storage.write_models(copy, [storage.read_model(source)], 2, overwrite=False)\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, FORMAT_2, tmp_path], check=True)


def add_parts_of_a_later_release(folder, needed):
    """One shared part, and one of size 2 that has an array."""
    description = json.loads((folder / "model.json").read_text())
    model = description["models"]["2"]
    arrays = load_file(folder / f"weights-{model['weights_sha256'][:12]}.safetensors")
    content = save({**arrays, "own-novelty/values": np.ones(7)})
    model["weights_sha256"] = hashlib.sha256(content).hexdigest()
    (folder / f"weights-{model['weights_sha256'][:12]}.safetensors").write_bytes(content)
    description["parts"]["shared-novelty"] = model["parts"]["own-novelty"] = {"rows": 7}
    model["needs"] += needed
    (folder / "model.json").write_text(json.dumps(description))


def test_unknown_parts_and_their_arrays_are_skipped(sizes):
    add_parts_of_a_later_release(sizes, needed=[])
    np.testing.assert_equal(aebound.load(sizes).model_.variables, aebound.load(FORMAT_2).model_.variables)


@pytest.mark.parametrize("part", ["shared-novelty", "own-novelty"])
def test_an_unknown_part_stops_only_the_model_that_needs_it(sizes, part):
    add_parts_of_a_later_release(sizes, needed=[part])
    edited(lambda saved: own(saved, "network").update(network="novel"))(sizes)
    with pytest.raises(InputError, match=f"needs '{part}'.*Upgrade aebound"):
        aebound.load(sizes)
    assert aebound.load(sizes, 3).latent_dim == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "No such folder"),
        (lambda folder: (folder / "model.json").unlink(), "no model.json"),
        (lambda folder: halved(folder / "model.json"), "model.json is truncated or damaged"),
        (lambda folder: (folder / "model.json").write_bytes(b"\x80\x04\x95"), "truncated or damaged"),
        (lambda folder: (folder / "model.json").write_text('{"layers": []}'), "not an aebound model"),
        (lambda folder: (folder / "model.json").write_text("[1]"), "not an aebound model"),
        (lambda folder: halved(weights(folder)), "safetensors is truncated or damaged"),
        (lambda folder: weights(folder).unlink(), "safetensors: Cannot be read"),
        (edited(lambda saved: saved.update(format_version=3)), "format 3.*Upgrade"),
        (edited(lambda saved: saved.update(format_version="one")), "damaged"),
        (edited(lambda saved: saved.update(format_version=1)), "lacks 'architecture'"),
        (edited(lambda saved: saved.update(latent_dim=3)), "default size, 3, is not among"),
        (
            edited(lambda saved: saved.update(latent_dim=3, models={3: saved["models"]["2"]})),
            "size 2 under 3",
        ),
        (edited(lambda saved: saved.update(models=[])), "damaged"),
        (edited(lambda saved: saved["parts"].pop("scaling")), "missing required field `scaling`"),
        (edited(lambda saved: saved["parts"]["scaling"].update(kind="log")), "no scale 'log'"),
        (edited(lambda saved: saved["parts"]["data"]["columns"].pop()), "4 columns for 5 features"),
        (
            edited(lambda saved: saved["parts"]["data"].update(feature_shape=[2, 3])),
            "shape .* for 5 features",
        ),
        (edited(lambda saved: saved["models"]["2"].update(weights_sha256="other")), "weights_sha256"),
        (edited(lambda saved: own(saved, "training").pop("ordered")), "lacks 'ordered'"),
        (
            edited(lambda saved: own(saved, "training").update(notes="one")),
            r"Expected `array`.*training.notes",
        ),
        (edited(lambda saved: own(saved, "network").update(latent_dim=3)), "do not fit"),
        (edited(lambda saved: own(saved, "network").update(decoder=[3])), "do not fit"),
        (edited(lambda saved: own(saved, "network").update(network="rnn")), "no network 'rnn'"),
    ],
)
def test_a_bad_folder_gets_one_clear_line(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message) as error:
        aebound.load(folder)
    assert str(folder) in str(error.value) and "\n" not in str(error.value)


def test_an_earlier_model_is_replaced_only_when_asked_and_other_files_never(folder):
    others = {"notes.txt": b"mine", "weights-0123456789ab.safetensors": b"mine too"}
    for name, content in others.items():
        (folder / name).write_bytes(content)
    before = contents(folder)
    with pytest.raises(InputError, match="overwrite=True"):
        fitted("ordered").save(folder)
    assert contents(folder) == before

    fitted("ordered").save(folder, overwrite=True)
    assert aebound.load(folder).ordered_
    assert contents(folder).items() >= others.items() and len(contents(folder)) == 4


def test_a_model_saved_over_its_own_folder_replaces_every_size(sizes):
    aebound.load(sizes, 3).save(sizes, overwrite=True)
    assert aebound.load(sizes).latent_dim == 3 and len(contents(sizes)) == 2
    with pytest.raises(InputError, match=r"Saved sizes: 3\."):
        aebound.load(sizes, 2)


def test_removing_a_model_takes_every_size_and_nothing_else(sizes):
    (sizes / "weights-0123456789ab.safetensors").write_bytes(b"mine")
    storage.remove_model(sizes)
    assert contents(sizes) == {"weights-0123456789ab.safetensors": b"mine"}


def test_someone_elses_model_json_is_never_replaced(tmp_path):
    (tmp_path / "model.json").write_text('{"made_with": "keras"}')
    with pytest.raises(InputError, match="not written by aebound"):
        fitted().save(tmp_path, overwrite=True)
    with pytest.raises(InputError, match="is a file"):
        fitted().save(tmp_path / "model.json" / "inner")
    assert contents(tmp_path) == {"model.json": b'{"made_with": "keras"}'}


@pytest.mark.parametrize("files_written", [1, 2], ids=["between the weights", "before model.json"])
def test_an_interrupted_overwrite_leaves_the_earlier_models(sizes, monkeypatch, files_written):
    def until_interrupted(path):
        if len(contents(sizes)) == len(before) + files_written:
            raise KeyboardInterrupt
        return atomic_file(path)

    atomic_file, before = storage.atomic_file, contents(sizes)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, "atomic_file", until_interrupted)
        storage.write_models(sizes, [pca(1), pca(2)], 1, overwrite=True)
    assert contents(sizes).items() >= before.items()

    storage.write_models(sizes, [pca(4)], 4, overwrite=True)
    assert len(contents(sizes)) == 2


def trained_on(path, options):
    model = Autoencoder(network="pca").fit(aebound.read_data(path, options))
    model.save(path.parent / "model")
    return aebound.load(path.parent / "model")


def test_a_later_file_is_read_as_the_first_was_and_a_clean_one_as_it_is(tmp_path):
    x = frame().assign(site="Zürich")
    x.loc[3, "flow"] = -9999
    first, clean = tmp_path / "first.csv", tmp_path / "clean.csv"
    first.write_text("run 7\n" + x.to_csv(sep=";", decimal=",", index=False), "cp1252")
    x.to_csv(clean, index=False)
    model = trained_on(
        first, ReadOptions(encoding="cp1252", skip_rows=1, missing="mean", missing_value="-9999")
    )
    expected = frame().to_numpy(copy=True)
    expected[3, 3] = model.scaling_.mean[3]
    assert 3 < expected[3, 3] < 3.1
    for path in (first, clean):
        data = model.read(path)
        np.testing.assert_allclose(data.values, expected)
        assert set(data.extras["site"]) == {"Zürich"}
    assert model.read(clean, ReadOptions(missing="drop")).dropped_rows == (3,)


def test_a_first_row_that_was_declared_data_is_never_taken_for_names(tmp_path):
    path = tmp_path / "x.csv"
    np.savetxt(path, np.vstack([np.arange(5), frame().to_numpy()]), fmt="%g", delimiter=",")
    assert len(aebound.read_data(path).values) == 300
    assert len(trained_on(path, ReadOptions(header="no")).read(path).values) == 301


def test_a_file_that_the_remembered_decimal_mark_would_change_is_asked_about(tmp_path):
    path, whole = tmp_path / "x.tsv", np.random.default_rng(0).integers(1000, 9999, (300, 5))
    pd.DataFrame(whole / 1000).add_prefix("x").to_csv(path, sep="\t", float_format="%.3f", index=False)
    model = trained_on(path, comma := ReadOptions(decimal="comma"))
    with pytest.raises(InputError, match=r"reads differently with .*decimal='comma'"):
        model.read(path)
    np.testing.assert_array_equal(model.read(path, comma).values, whole)
