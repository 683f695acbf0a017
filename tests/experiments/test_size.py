"""These scripts only compare searches, so PCA or fixed answers stand in for the networks."""

import json
from functools import partial
from inspect import signature
from types import SimpleNamespace

import numpy as np
import pytest

import aebound
from experiments.size import against_separate, cases, seeds


def test_each_size_below_the_rank_is_set_against_its_own_network(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 6))
    report = aebound.find_latent_size(rows, 0.999, network="pca")
    curve = {row.latent_dim: row.error for row in report.sizes}

    def alone(data, latent_dim, **options):
        signature(aebound.train_autoencoder).bind(data, latent_dim, **options)
        return SimpleNamespace(error=2 * latent_dim * curve[latent_dim])

    monkeypatch.setitem(cases.CASES, "cancer", (lambda _: rows, 0.999))
    monkeypatch.setattr(
        against_separate, "find_latent_size", partial(aebound.find_latent_size, network="pca")
    )
    monkeypatch.setattr(against_separate, "train_autoencoder", alone)
    against_separate.main(["--sets", "cancer", "--out", str(tmp_path)])

    errors = json.loads((tmp_path / "separate-cancer.json").read_text())
    assert list(errors) == ["1", "2"]
    assert errors["2"] == pytest.approx({"curve": curve[2], "alone": 4 * curve[2]})
    assert "cancer 1: 0.50, 2: 0.25" in capsys.readouterr().out


def test_answers_outside_another_seeds_range_are_counted(tmp_path, monkeypatch, capsys):
    answers = [(3, (3, 3)), (4, (3, 5)), (5, (5, 6))]

    def search(*arguments, seed, **options):
        signature(aebound.find_latent_size).bind(*arguments, seed=seed, **options)
        return SimpleNamespace(latent_dim=answers[seed][0], latent_dim_range=answers[seed][1])

    monkeypatch.setattr(seeds, "find_latent_size", search)
    seeds.main(["--quick", "--seeds", "3", "--out", str(tmp_path)])
    assert json.loads((tmp_path / "seeds-cancer.json").read_text())["outside"] == 4
    assert "cancer: 4 of 6 outside; 3 (3, 3), 4 (3, 5), 5 (5, 6)" in capsys.readouterr().out


def test_the_sets_that_need_files_are_named(capsys):
    with pytest.raises(SystemExit):
        seeds.main(["--sets", "digits", "pump", "ecg"])
    assert "need --real: ecg, pump" in capsys.readouterr().err
