import numpy as np
import pytest

from aebound.data import SCALES, Scaling, check_glitches, read_data, split_rows


@pytest.mark.parametrize(
    "name, shape, ignored, first",
    [
        ("milk-powder.csv", (220, 601), ("index", "labels"), 0.983296871),
        ("NCI60_X.csv", (64, 6830), ("index",), 0.3),
        ("ECG5000_TRAIN.arff", (500, 140), ("column 140",), -0.11252183),
        ("test_FD001.txt", (13096, 24), ("column 0", "column 1"), 0.0023),
        ("anomaly-free.csv", (9405, 8), ("datetime",), 0.202394),
    ],
)
def test_real_tables_need_no_options(shared_data, name, shape, ignored, first):
    dataset = read_data(shared_data / "real" / name)
    assert (dataset.values.shape, dataset.ignored, dataset.values[0, 0]) == (shape, ignored, first)
    assert dataset.notes == ()
    # The others are sorted by class.
    kind = {"anomaly-free.csv": "last", "test_FD001.txt": "group"}.get(name, "blocks")
    assert split_rows(dataset, seed=0).kind == kind
    for scale in SCALES:
        check_glitches(dataset, scale)


def test_mnist(shared_data):
    dataset = read_data(shared_data / "mnist" / "t10k-images-idx3-ubyte.gz")
    assert (dataset.values.shape, dataset.values.dtype, dataset.notes) == ((10_000, 784), np.uint8, ())
    scaling = Scaling.fit(dataset.values, dataset.default_scale, dataset.feature_shape)
    assert (scaling.kind, set(scaling.span)) == ("shared", {255})
    assert split_rows(dataset, seed=0).independent
