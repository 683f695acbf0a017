import itertools
import sys

import numpy as np
import pandas as pd
import pytest

import aebound
from aebound import Autoencoder, InputError, ReadOptions, read_data
from aebound.data.read.objects import batches
from aebound.data.read.objects.passes import SHUFFLED, VARYING

ROWS = np.random.default_rng(0).random((203, 2)) @ np.random.default_rng(1).random((2, 6))
LABELS = np.arange(len(ROWS))
IMAGES = np.random.default_rng(2).random((40, 8, 8, 3))


class Loader:
    def __init__(self, rows=ROWS, form=lambda x, y: x, size=32, seed=None, drop_last=False):
        self.rows, self.form, self.size, self.drop_last = rows, form, size, drop_last
        self.rng = None if seed is None else np.random.default_rng(seed)

    def __iter__(self):
        count = len(self.rows)
        order = np.arange(count) if self.rng is None else self.rng.permutation(count)
        for start in range(0, count - count % self.size * self.drop_last, self.size):
            yield self.form(self.rows[order[start : start + self.size]], order[start : start + self.size])


@pytest.fixture(scope="module")
def model():
    return Autoencoder(2, network="pca").fit(ROWS)


FORMS = {
    "arrays": lambda x, y: x,
    "pairs": lambda x, y: (x, y),
    "lists": lambda x, y: [x, y],
    "targets": lambda x, y: (x, 2 * x),
    "nested": lambda x, y: ({"pixels": x}, y),
    "dictionaries": lambda x, y: {"label": y, "name": [str(n) for n in y], "pixels": x},
    "images": lambda x, y: {"mask": 2 * x, "image": x},
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("kind", [lambda loader: loader, iter, list], ids=["loader", "iterator", "list"])
def test_batches_are_joined_in_order(form, kind):
    data = read_data(kind(Loader(form=form)))
    assert np.array_equal(data.values, ROWS) and data.notes == ()


def test_single_examples_are_rows():
    for examples in (iter(ROWS), zip(ROWS, LABELS, strict=True), ({"v": row, "y": 1} for row in ROWS)):
        assert np.array_equal(read_data(examples).values, ROWS)
    assert read_data((image, 3) for image in IMAGES).feature_shape == (8, 8, 3)
    with pytest.raises(InputError, match="one row or a batch of 8"):
        read_data(iter(IMAGES))


def test_a_list_of_equal_arrays_is_still_an_array_and_says_so():
    data = read_data(list(IMAGES))
    assert data.feature_shape == (8, 8, 3) and "If those are batches" in data.notes[0]
    assert read_data(list(zip(ROWS, ROWS, strict=True))).feature_shape == (2, 6)


def test_a_key_chooses_among_arrays():
    loader = Loader(form=lambda x, y: {"a": 2 * x, "b": x})
    with pytest.raises(InputError, match="key='NAME'"):
        read_data(loader)
    assert np.array_equal(read_data(loader, ReadOptions(key="b")).values, ROWS)


def test_a_buffer_that_is_filled_again_is_copied():
    buffer = np.empty((29, 6))
    data = read_data(Loader(form=lambda x, y: np.add(x, 0, out=buffer), size=29))
    assert np.array_equal(data.values, ROWS)


@pytest.mark.parametrize("drop_last", [False, True])
def test_a_shuffle_gives_all_the_rows_in_the_same_order_in_every_run(drop_last):
    first, second = (read_data(Loader(seed=seed, drop_last=drop_last)) for seed in (1, 2))
    assert np.array_equal(first.values, second.values) and SHUFFLED in first.notes
    assert np.array_equal(np.unique(first.values, axis=0), np.unique(ROWS, axis=0))
    assert not aebound.data.rows_look_dependent(first.values)


def step(name, *parents, length=None, **loader):
    """As a step of a Grain pipeline shows itself."""
    members = {"parents": parents} | ({} if length is None else {"__len__": lambda self: length})
    return type(name, (Loader,), members)(**loader)


def test_a_pipeline_s_steps_show_a_seeded_shuffle_single_rows_and_an_end(model, monkeypatch):
    source = step("Source", length=203)
    with pytest.raises(InputError, match="could not be matched"):
        model.transform(step("Batch", step("Shuffle", source)))
    with pytest.raises(InputError, match=r"\.batch\(256\)"):
        read_data(step("Map", source, size=29))
    monkeypatch.setattr(batches, "UNSIZED_SECONDS", 0)
    assert np.array_equal(read_data(step("Batch", source)).values, ROWS)
    for endless in (step("Repeat", source), step("Map", length=sys.maxsize)):
        with pytest.raises(InputError, match="may be endless"):
            read_data(step("Batch", endless))


def test_augmented_rows_keep_their_order():
    rng = np.random.default_rng(0)
    data = read_data(Loader(form=lambda x, y: x + rng.normal(0, 1e-6, x.shape)))
    assert data.notes == (VARYING,) and np.allclose(data.values, ROWS, atol=1e-4)


def test_results_for_each_row_refuse_a_shuffle_and_totals_take_it(model):
    assert np.array_equal(model.transform(Loader()), model.transform(ROWS))
    for method in (model.transform, model.row_errors, Autoencoder(2, network="pca").fit_transform):
        with pytest.raises(InputError, match="could not be matched"):
            method(Loader(seed=0))
    for seed in range(20):
        with pytest.raises(InputError, match="could not be matched"):
            model.transform(Loader(ROWS[:2], seed=seed))
    assert model.score(Loader(seed=0)) == pytest.approx(model.score(ROWS))
    assert SHUFFLED in Autoencoder(2, network="pca").fit(Loader(seed=0), validation=Loader(seed=1)).notes_


def test_an_iterator_is_read_once(model):
    once = iter(Loader())
    assert np.array_equal(Autoencoder(2, network="pca").fit_transform(once), model.transform(ROWS))
    with pytest.raises(InputError, match="only once"):
        model.transform(once)

    class PassesForIterable:
        batches = iter(Loader())

        def __iter__(self):
            return self.batches

    assert np.array_equal(read_data(PassesForIterable()).values, ROWS)


def monitored(x):
    monitor = aebound.OverfitMonitor(x, held_out=x, latent_dim=1, reduction="sum", latent_range=(0, 1))
    return monitor.update(1.0, lipschitz=0.01)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: aebound.error_floor(x, 1, 0.1),
        lambda x: aebound.estimate_entropy(x),
        lambda x: aebound.evaluate.intrinsic_dimension(x),
        lambda x: aebound.evaluate.reconstruction_error(x, np.zeros((203, 3))),
        lambda x: aebound.graphs.nearest_neighbours(x, 1)[1].tolist(),
        monitored,
    ],
)
def test_every_function_of_rows_takes_batches(function):
    rows = np.random.default_rng(0).random((203, 3))
    assert function(Loader(rows)) == function(rows)


def test_an_endless_or_huge_source_is_refused_early(monkeypatch):
    class Huge(Loader):
        def __len__(self):
            return sys.maxsize

        def __iter__(self):
            yield ROWS
            pytest.fail("It read on.")

    class RunsPastItsLength(Loader):
        def __len__(self):
            return 3

        def __iter__(self):
            return itertools.repeat(ROWS)

    with pytest.raises(InputError, match="batches; leave out any repeat"):
        read_data(Huge())
    for limit, value in (("UNSIZED_BYTES", 2**20), ("UNSIZED_SECONDS", 0)):
        with monkeypatch.context() as patch:
            patch.setattr(batches, limit, value)
            for endless in (itertools.repeat(ROWS), RunsPastItsLength()):
                with pytest.raises(InputError, match="may be endless"):
                    read_data(endless)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([], "gave no rows"),
        ([ROWS, ROWS[:5, :3]], r"\(3,\) in item 1"),
        (["text"], "real numbers"),
        ([None], "real numbers"),
        ([ROWS[:0]], "rows and columns"),
        ([{"a": LABELS, "b": LABELS}], "separate columns"),
        ([list(ROWS.T)], "6 parts of one shape"),
        ([pd.DataFrame(ROWS)], "Join them"),
    ],
)
def test_bad_batches_are_named(items, message):
    with pytest.raises(InputError, match=message):
        read_data(iter(items))
