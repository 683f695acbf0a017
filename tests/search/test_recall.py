import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import aebound
from aebound import InputError, find_latent_size
from aebound.cli import run

RNG = np.random.default_rng(0)
EVERY = RNG.normal(size=(1500, 16)) * 0.8 ** np.arange(16) @ np.linalg.qr(RNG.normal(size=(16, 16)))[0] + 0.3
ROWS, NEW = EVERY[:1200], EVERY[1200:]


def recall(queries, index, metric, true_queries=NEW, true_index=ROWS):
    def nearest(a, b):
        a, b = a.astype(float), b.astype(float)
        return np.argsort(-a @ b.T if metric == "dot" else cdist(a, b, metric.replace("l2", "euclidean")))[
            :, :10
        ]

    return (nearest(queries, index)[:, :, None] == nearest(true_queries, true_index)[:, None]).any(2).mean()


@pytest.fixture(scope="module")
def report():
    return find_latent_size(ROWS, recall=0.8, network="pca")


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_new_queries_bear_the_answer_out_and_one_unit_less_fails(metric):
    found = find_latent_size(ROWS, recall=0.8, metric=metric, network="pca", answer_only=True)
    at = {row.latent_dim: row for row in found.sizes}
    # 102 queries ask, so the validation rows must clear the target by 2 points.
    assert at[found.latent_dim].validation_recall >= 0.82 > at[found.latent_dim - 1].validation_recall
    measured = recall(found.model.transform(NEW), found.model.transform(ROWS), metric)
    assert measured == pytest.approx(at[found.latent_dim].recall, abs=0.035)
    assert 0.8 < measured < 0.9 and found.pca_latent_dim == found.latent_dim


def test_the_curve_does_not_depend_on_the_share(report):
    other = {row.latent_dim: row for row in find_latent_size(ROWS, recall=0.5, network="pca").sizes}
    shared = [row for row in report.sizes if row.latent_dim in other]
    assert len(shared) >= 8 and shared == [other[row.latent_dim] for row in shared]


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_training_finds_more_neighbours_than_a_projection_of_curved_rows(metric):
    rng = np.random.default_rng(1)
    rows, new = np.split(np.sin(rng.normal(size=(700, 3)) @ rng.normal(size=(3, 16)) * 0.8 + 1), [500])

    def found(network):
        model = aebound.Autoencoder(4, metric=metric, network=network).fit(rows)
        return recall(model.transform(new), model.transform(rows), metric, new, rows)

    assert found("dense") > found("pca") + 0.04


def test_cosine_codes_ignore_a_rows_length_and_survive_saving_and_rounding(report, tmp_path):
    report.save(tmp_path)
    model = aebound.load(tmp_path)
    codes = model.transform(NEW * RNG.uniform(0.01, 100, (300, 1)))
    assert codes == pytest.approx(report.model.transform(NEW), abs=1e-5)
    assert np.linalg.norm(codes, axis=1) == pytest.approx(1, abs=1e-5) and model.metric == "cosine"
    assert not model.transform(np.zeros((1, 16))).any()
    small, index = model.rounded(codes, "int8"), model.rounded(model.transform(ROWS), "int8")
    stored = next(row for row in report.sizes if row.latent_dim == report.latent_dim).stored
    assert [each.bytes for each in stored] == [4 * codes.shape[1], 2 * codes.shape[1], small[0].nbytes]
    assert recall(small, index, "cosine") == pytest.approx(stored[2].recall, abs=0.035)
    directions = NEW / np.linalg.norm(NEW, axis=1, keepdims=True)
    assert np.square(model.inverse_transform(small) - directions).sum(axis=1).mean() < 0.1


def test_plain_rounding_is_named_only_where_it_takes_fewer_bytes(report):
    assert "among 1,200 rows" in report.sentence
    noise = np.random.default_rng(0).normal(size=(1000, 16))
    assert "4-bit rounding of the rows is the better deal" in (
        find_latent_size(noise, recall=0.65, network="pca", answer_only=True).sentence
    )
    assert "better deal" not in find_latent_size(ROWS, recall=0.6, network="pca", latent_dims=[6]).sentence


def test_the_command_gives_each_sizes_recall_and_writes_small_codes(tmp_path, capsys):
    np.save(data := tmp_path / "x.npy", ROWS)
    out, codes = str(tmp_path / "model"), str(tmp_path / "codes.npy")
    run(
        ["size", str(data), "--recall", "80%", "--latent", "4,12", "--network", "pca", "--out", out, "--json"]
    )
    four, twelve = json.loads(capsys.readouterr().out)["sizes"]
    assert four["recall"] < 0.8 < twelve["recall"] and (tmp_path / "model" / "sizes.png").exists()
    run(["encode", out, str(data), "--dtype", "int8", "--out", codes])
    assert np.load(codes).dtype == np.int8 and np.abs(np.load(codes)).max() > 90
    run(["decode", out, codes, "--out", str(tmp_path / "back.npy")])
    pd.DataFrame(np.load(codes)).add_prefix("code_").to_csv(text := tmp_path / "codes.csv", index=False)
    run(["decode", out, str(text), "--out", str(tmp_path / "again.npy")])
    assert (np.load(tmp_path / "again.npy") == np.load(tmp_path / "back.npy")).all()
    assert cdist(np.load(tmp_path / "back.npy")[:50], ROWS[:50], "cosine").diagonal().mean() < 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"recall": 90}, "must be a share"),
        ({"recall": 0.9, "keep": 0.9}, "not both"),
        ({"keep": 0.9, "metric": "dot"}, "goes with recall"),
        ({"recall": 0.9, "metric": "manhattan"}, "cosine, dot or l2"),
        ({"recall": 0.9, "scale": "standard"}, "would change which rows are neighbours"),
        ({"recall": 0.9, "lipschitz": 3}, "cannot go with lipschitz"),
        ({"recall": 0.9, "network": "sigmoid"}, "dense or the pca"),
        ({"recall": 0.9, "method": "blae"}, "a loss of their own"),
        ({"recall": 0.9}, "more than 20 other rows"),
    ],
)
def test_what_cannot_be_answered_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        find_latent_size(ROWS[:20], **arguments)


def test_a_file_sorted_by_topic_gives_the_recall_of_new_queries():
    rng = np.random.default_rng(0)
    topics = 2 * rng.normal(size=(30, 16)) * 0.9 ** np.arange(16)
    rows, new = (topics.repeat(each, axis=0) + rng.normal(size=(30 * each, 16)) * 0.5 for each in (40, 20))
    found = find_latent_size(rows, recall=0.5, metric="l2", network="pca", latent_dims=[8])
    measured = recall(found.model.transform(new), found.model.transform(rows), "l2", new, rows)
    assert found.split == "blocks" and found.sizes[0].recall == pytest.approx(measured, abs=0.04)
