import numpy as np
import pytest

from aebound import InputError, find_latent_size
from aebound.jobs.request import Target
from aebound.search.curve import Curve
from aebound.search.folds import Folds
from aebound.search.goals.error import ErrorGoal
from aebound.search.next_call import next_size
from aebound.search.points import Point
from tests.data.prepared import prepare

ROWS = np.random.default_rng(0).normal(size=(1000, 60)) / np.arange(1, 61)
QUICK = {"network": "pca", "scale": "none"}


class Wasteful:
    """PCA that makes use of only half of its units."""

    def __init__(self, fail_at=None):
        self.sizes, self.fail_at = [], fail_at

    def __call__(self, size, train, validation):
        self.sizes.append(size)
        if len(self.sizes) == self.fail_at:
            raise OSError("The machine went away.")
        flat = train.reshape(len(train), -1)
        mean = flat.mean(axis=0)
        axes = np.linalg.svd(flat - mean, full_matrices=False)[2][: size // 2]
        train[:] = validation[:] = 0
        return lambda rows: (rows.reshape(len(rows), -1) - mean) @ axes.T @ axes + mean


def test_the_answer_is_the_trainers_own_and_not_pcas():
    report = find_latent_size(ROWS, keep=0.9, trainer=(trainer := Wasteful()), **QUICK)
    assert report.latent_dim == 2 * report.pca_latent_dim and len(trainer.sizes) <= 5
    assert [row.latent_dim for row in report.sizes] == sorted(trainer.sizes)
    new = np.random.default_rng(1).normal(size=(2000, 60)) / np.arange(1, 61)
    assert np.square(report.model(new) - new).sum(axis=1).mean() == pytest.approx(report.error, rel=0.1)
    assert report.model.row_errors(new).mean() == pytest.approx(report.error, rel=0.1)
    with pytest.raises(InputError, match="only reconstructions"):
        report.model.transform(new)
    report.model.function.encode = lambda rows: rows[:, :2]
    assert report.model.transform(new) == pytest.approx(new[:, :2])
    assert all(row.floor is None for row in report.sizes) and report.to_dict()["model_kind"] == "trainer"


def test_curves_of_many_shapes_take_four_calls_on_average_and_give_the_smallest_size():
    folds, sizes, calls = Folds(prepare(ROWS, scale="none")), range(1, 61), []
    pca = folds.pca_curve
    shapes = [
        lambda size: 0.5 * pca[size],
        lambda size: 1.6 * pca[size],
        lambda size: pca[min(60, 2 * size)],
        lambda size: pca[size * 2 // 3],
        lambda size: pca[size] + 0.03 * pca[0],
        lambda size: 0.7 * pca[0] / size**0.8,
        lambda size: pca[0] * 0.8**size,
    ]
    for shape in shapes:
        for keep in (0.8, 0.9, 0.95):
            curve = Curve(ErrorGoal(folds, Target.of(keep)), with_pca=False)
            while size := next_size(curve, sizes, 0.7 * pca):
                curve.add(size, Point(size, np.full(len(folds.units), shape(size))))
            assert curve.answer == next(size for size in sizes if shape(size) <= curve.goal.limit)
            calls.append(len(curve.points))
    assert np.mean(calls) <= 4 and max(calls) <= 7


def test_a_trainer_that_never_gets_there_is_given_up_on_soon():
    calls = []
    report = find_latent_size(
        ROWS, keep=0.9, trainer=lambda size, *_: calls.append(size) or np.zeros_like, **QUICK
    )
    assert report.latent_dim is None and calls[-1] == 60 and len(calls) <= 4


def test_a_failed_call_loses_no_earlier_one_and_a_rerun_resumes(tmp_path):
    whole = find_latent_size(ROWS, keep=0.9, trainer=(every := Wasteful()), **QUICK)
    with pytest.raises(OSError, match="earlier calls gave") as caught:
        find_latent_size(ROWS, keep=0.9, trainer=Wasteful(fail_at=3), checkpoints=tmp_path, **QUICK)
    assert list(caught.value.models) == every.sizes[:2]
    resumed = find_latent_size(ROWS, keep=0.9, trainer=(rest := Wasteful()), checkpoints=tmp_path, **QUICK)
    assert rest.sizes == every.sizes[2:] and resumed.sizes == whole.sizes
    with pytest.raises(InputError, match="earlier run"):
        resumed.model_at(every.sizes[0])

    next(tmp_path.glob(f"trainer-*-{every.sizes[0]}.safetensors")).write_bytes(b"cut")
    find_latent_size(ROWS, keep=0.9, trainer=(damaged := Wasteful()), checkpoints=tmp_path, **QUICK)
    find_latent_size(2 * ROWS, keep=0.9, trainer=(other := Wasteful()), checkpoints=tmp_path, **QUICK)
    assert (damaged.sizes, other.sizes) == (every.sizes[:1], every.sizes)


def test_sizes_that_a_floor_rules_out_are_not_trained():
    rows = np.random.default_rng(0).random((1000, 20))
    arguments = {"max_error": 1.0, "entropy": 0.0, "lipschitz": 1.5, "network": "pca"}
    report = find_latent_size(rows, trainer=(trainer := Wasteful()), **arguments)
    removed = [row.latent_dim for row in report.sizes if row.removed]
    assert removed and min(trainer.sizes) > max(removed)


def test_a_trainer_takes_a_score_or_the_signal_size_and_images_keep_their_shape():
    images = ROWS.reshape(-1, 6, 10)

    def score(model, train, held_out):
        return -np.abs(model(images[held_out]) - images[held_out])[:, 0, 4].mean()

    report = find_latent_size(images, score=score, min_score=-0.1, trainer=Wasteful(), **QUICK)
    assert report.latent_dim == 10 and report.sizes[0].pca_score is None
    rng = np.random.default_rng(0)
    noisy = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 20)) + rng.normal(size=(600, 20))
    report = find_latent_size(noisy, keep="signal", trainer=(trainer := Wasteful()), **QUICK)
    assert trainer.sizes == [report.latent_dim] == [3]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (None, "must return a function"),
        (lambda rows: rows[:, :3], r"gave the shape \(\d+, 3\)"),
        (lambda rows: rows.T, "gave the shape"),
        (lambda rows: rows[0], "gave the shape"),
        (lambda rows: (rows, rows), "reconstructions alone"),
        (lambda rows: np.where(rows > 1, np.nan, rows), "NaN or infinity"),
        (lambda rows: rows.clip(0, 1), "never negative"),
    ],
)
def test_wrong_reconstructions_get_a_clear_error(function, message):
    with pytest.raises(InputError, match=message):
        find_latent_size(5 * ROWS, keep=0.9, trainer=lambda *_: function, **QUICK)


@pytest.mark.parametrize("fault", ["one run collapses", "wide models get worse"])
def test_a_failure_does_not_speak_for_the_smaller_sizes_if_the_others_belie_it(fault):
    folds = Folds(prepare(ROWS, scale="none"))
    curve, pca = Curve(ErrorGoal(folds, Target.of(0.97)), with_pca=False), folds.pca_curve
    first = folds.pca_size(curve.goal.limit)
    while size := next_size(curve, range(1, 61), pca):
        error = pca[min(60, 2 * size)]
        if size == first or (fault == "wide models get worse" and size > first):
            error = pca[0] * size / 60
        curve.add(size, Point(size, np.full(len(folds.units), error)))
    assert curve.answer == (first + 1) // 2


def test_another_score_does_not_find_the_first_ones_results(tmp_path):
    arguments = {"min_score": 1, "trainer": Wasteful(), "checkpoints": tmp_path, "latent_dims": [4], **QUICK}
    assert find_latent_size(ROWS, score=lambda *_: 1.0, **arguments).latent_dim == 4
    assert find_latent_size(ROWS, score=lambda *_: 0.0, **arguments).latent_dim is None
