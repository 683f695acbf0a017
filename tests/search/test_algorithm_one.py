from dataclasses import replace

import numpy as np
import pytest

from aebound.data import read_data
from aebound.data.synthetic import truncated_normal, uniform
from aebound.errors import InputError
from aebound.search.algorithm_one import algorithm_one

SIZES = [1, 2, 4, 10, 20, 40, 46, 48]
PAPER = {"max_error": 4.5, "lipschitz": 2.25**4 / 256, "entropy": 0.0}
ROWS = uniform(500).values


class LinearTrainer:
    """Stands in for training: keeping l of 100 uniform coordinates leaves the variance of the others."""

    def __init__(self):
        self.trained = []

    def __call__(self, latent_dim):
        self.trained.append(latent_dim)
        return f"model {latent_dim}", (100 - latent_dim) / 12


@pytest.mark.parametrize("sample", [uniform(500), truncated_normal(500)])
@pytest.mark.parametrize("floor", ["paper-approx", "paper"])
def test_the_papers_floor_skips_1_2_and_4_and_training_stops_at_the_first_success(sample, floor):
    trainer, options = LinearTrainer(), PAPER | {"entropy": sample.entropy}
    result = algorithm_one(sample.values, reversed(SIZES), **options, floor=floor, train_fn=trainer)

    assert result.skipped == [1, 2, 4]
    assert trainer.trained == [10, 20, 40, 46]
    assert (result.latent_dim, result.model) == (46, "model 46")
    assert [trial.validation_error for trial in result.trials[-2:]] == [4.5, None]


@pytest.mark.parametrize(
    ("options", "kinds"),
    [({"floor": "sharp"}, {"proved"}), ({"entropy": None}, {"certified"}), ({}, {"proved", "certified"})],
)
def test_better_floors_rule_out_every_size_with_no_training(options, kinds):
    trainer = LinearTrainer()
    result = algorithm_one(ROWS, SIZES, **PAPER | options, train_fn=trainer)
    assert (result.skipped, trainer.trained, result.latent_dim, result.model) == (SIZES, [], None, None)
    assert {trial.floor_kind for trial in result.trials} <= kinds


def test_the_closed_form_skips_nothing_from_half_the_input_size_on():
    result = algorithm_one(ROWS, [50, 60], **PAPER, floor="paper-approx", train_fn=LinearTrainer())
    assert ([trial.floor for trial in result.trials], result.latent_dim) == ([0, 0], 50)


def test_dependent_rows_of_unknown_entropy_skip_nothing():
    walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=0)
    assert algorithm_one(walk, [1, 2], max_error=0.1, lipschitz=0.1, train_fn=LinearTrainer()).skipped == []


def test_default_training_enforces_the_constant_and_reports_the_validation_error():
    rows, validation = np.split(uniform(600, dim=4).values, 2)
    result = algorithm_one(rows, [1, 3], max_error=0.13, lipschitz=1.0, entropy=0.0, validation=validation)

    assert (result.skipped, result.latent_dim) == ([1], 3)
    assert result.model.lipschitz() <= 1.0
    decoded = result.model.decode(result.model.encode(validation.astype(np.float32)))
    error = np.square(decoded - validation).sum(axis=1).mean()
    assert result.trials[1].floor < result.trials[1].validation_error == pytest.approx(error, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"floor": "best"}, "floor must be one of"),
        ({"floor": "sharp", "entropy": None}, "needs the entropy"),
        ({"floor": "paper", "x": 2 * ROWS}, r"data in \[0, 1\]"),
        ({"floor": "sharp", "x": ROWS / 10}, "entropy cannot be"),
        ({"latent_dims": []}, "empty"),
        ({"latent_dims": [0]}, "whole number"),
        ({"max_error": 0}, "max_error must be"),
        ({"lipschitz": np.nan}, "lipschitz must be"),
        ({"train_fn": None}, "Give validation rows"),
        ({"train_fn": None, "validation": ROWS[:, :3]}, "3 features, not 100"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        algorithm_one(**{"x": ROWS, "latent_dims": SIZES, "train_fn": LinearTrainer()} | PAPER | change)


def test_grouped_rows_certify_no_skip():
    rows = read_data(np.random.default_rng(0).random((500, 10)))

    def skips(data):
        result = algorithm_one(data, [1], max_error=0.1, lipschitz=0.1, train_fn=lambda size: (None, 1.0))
        return result.trials[0].skipped

    assert skips(rows)
    assert not skips(replace(rows, groups=np.arange(500) % 5))
