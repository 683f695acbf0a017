import json

import numpy as np
from sklearn.decomposition import PCA

from aebound.methods import make_method
from experiments.geometry import compare, large, problems, unroll
from experiments.geometry.report import mean_ranks
from experiments.geometry.trials import METHODS, METRICS, Budget, run_method


def test_quick_comparison_trains_every_method(tmp_path, shows_data):
    compare.main(["--quick", "--out", str(tmp_path)])
    runs = {name: json.loads((tmp_path / "quick" / f"{name}.json").read_text()) for name in METHODS}
    matches = {name: run["seeds"][0]["chart_r2"] for name, run in runs.items()}

    assert len(set(matches.values())) == len(METHODS), "a penalty made no difference"
    assert (tmp_path / "tables.md").read_text().count("| diffusion-net |") == 2
    assert shows_data(tmp_path / "embeddings.png")


def test_a_full_run_of_blae_unfolds_the_v_that_vanilla_leaves_folded():
    def scores(name, seeds):
        runs = run_method(problems.v_shape(), name, Budget(factors=(1,), seeds=seeds, scored_rows=60))[
            "seeds"
        ]
        return [run["chart_r2"] for run in runs]

    # BLAE leaves it folded with about one seed in four, and which ones changes with JAX's rounding.
    assert np.median(scores("blae", 3)) > 0.99
    assert scores("vanilla", 1)[0] < 0.9


def test_a_projection_unrolls_no_roll(tmp_path, monkeypatch, capsys):
    """That BLAE does unroll it is tested with the methods."""
    fits = []

    def projection(latent_dim, method, scale, *, method_options, seed):
        fits.append((make_method(method, method_options), seed))
        return PCA(latent_dim)

    monkeypatch.setattr(unroll, "Autoencoder", projection)
    unroll.main(["--out", str(tmp_path)])
    assert len(set(fits)) == 30
    assert len(set(json.loads((tmp_path / "unroll.json").read_text())["defaults"])) == 10
    assert capsys.readouterr().out.count("in 0 of 10 seeds") == 3


def test_quick_large_run_trains_on_landmarks(tmp_path):
    large.main(["--quick", "--method", "spae", "--out", str(tmp_path)])
    assert any(
        "landmarks" in note for note in json.loads((tmp_path / "large-spae.json").read_text())["notes"]
    )


def test_high_recall_and_low_divergence_rank_first():
    runs = {name: {"seeds": [dict.fromkeys(METRICS, value)]} for value, name in enumerate(METHODS)}
    reversed_runs = dict(zip(METHODS, reversed(runs.values()), strict=True))
    assert mean_ranks({"swiss-roll": runs, "v-shape": reversed_runs})[0].tolist() == [10, 1, 1, 1, 1]


def test_the_cross_leaves_844_positions_a_shape():
    problem = problems.crossed_sprites()
    parts = [problem.training, problem.validation, problem.test]
    assert [len(part) for part in parts] == [844, 422, 422]
    assert len(np.unique(np.vstack(parts), axis=0)) == 2 * 844


def test_a_dsprites_file_is_read_by_its_factors(tmp_path):
    classes = np.random.default_rng(0).permutation(np.argwhere(np.ones((1, 3, 2, 2, 32, 32))))
    images = np.zeros((len(classes), 16, 16), np.uint8)
    images[:, 0, :6] = classes
    np.savez(tmp_path / "dsprites.npz", imgs=images, latents_classes=classes)

    problem = problems.crossed_sprites(tmp_path / "dsprites.npz")
    _, shape, scale, orientation, x, y = problem.test[:, :6].T
    np.testing.assert_allclose(np.column_stack([x / 31, y / 31, 0.3 * shape]), problem.truth, atol=1e-6)
    assert scale.all()
    assert not orientation.any()


def test_the_two_digit_samplings_differ_only_in_training(shared_data):
    even, uneven = (problems.rotated_digit(shared_data / "mnist", uniform=each) for each in (True, False))
    assert len(even.training) == len(uneven.training) == 540
    assert not np.array_equal(even.training, uneven.training)
    assert np.array_equal(even.test, uneven.test)
    assert len(np.unique(np.vstack([uneven.training, uneven.validation, uneven.test]), axis=0)) == 540 + 1296
