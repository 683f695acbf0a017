"""TFDS's own builders, fed local files."""

import json
import socket
import struct
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from aebound.data import ReadOptions, read_data
from aebound.errors import InputError
from tests.data.read.test_deep_images import RGB, png

WINES = np.random.default_rng(0).integers(1, 800, (12, 11)) / 8


@pytest.fixture
def tfds(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("the network was used")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    tfds = pytest.importorskip("tensorflow_datasets")
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    return tfds


def prepare(tfds, builder, **settings):
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False, **settings)
    )


@pytest.fixture
def wines(tfds, tmp_path, monkeypatch):
    from tensorflow_datasets.structured.wine_quality import wine_quality

    # The builder takes only the names of two types from TensorFlow.
    monkeypatch.setattr(wine_quality, "tf", SimpleNamespace(float32=np.float32, float64=np.float64))
    builder = wine_quality.WineQuality(data_dir=tmp_path, file_format="parquet")
    names = sorted(builder.info.features["features"].keys())
    rows = [[*names, "quality"], *([*row, i] for i, row in enumerate(WINES))]
    (source := tmp_path / "wines.csv").write_text("\n".join(";".join(map(str, row)) for row in rows))
    monkeypatch.setattr(tfds.download.DownloadManager, "download", lambda *_: {"train": source})
    prepare(tfds, builder, num_shards=3)
    return builder.data_path, names


def test_nested_features_and_slices(wines):
    def rows(split):
        dataset = read_data(f"tfds:wine_quality:{split}", ReadOptions(columns=wines[1]))
        numbers = dataset.extras["quality"].astype(int).tolist()
        assert_array_equal(dataset.values, WINES[numbers])
        return numbers

    dataset, order = read_data("tfds:wine_quality"), rows("train")
    assert (list(dataset.columns), dataset.ignored) == (wines[1], ("quality",))
    assert (rows("train[:75%]"), rows("train[75%:]")) == (order[:9], order[9:])
    assert rows("train[1:2]+train[5:7]") == [order[1], *order[5:7]]
    assert read_data("tfds:wine_quality", ReadOptions(key="features/pH")).values.shape == (12, 1)


def test_tfrecord_needs_no_tensorflow(wines):
    folder, expected = wines[0], read_data("tfds:wine_quality:train[2:]").values
    for shard in list(folder.glob("*.parquet-*")):
        records = pq.read_table(shard).column(0).to_pylist()
        content = b"".join(struct.pack("<Q4x", len(record)) + record + bytes(4) for record in records)
        (last := folder / shard.name.replace("parquet", "tfrecord")).write_bytes(content)
    info = folder / "dataset_info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"fileFormat": "tfrecord"}))
    assert_array_equal(read_data("tfds:wine_quality:train[2:]").values, expected)
    last.write_bytes(content[:-9])
    with pytest.raises(InputError, match=r"damaged: .* is cut short"):
        read_data("tfds:wine_quality")


def test_sixteen_bit_images_beside_features_that_cannot_be_decoded(tfds, tmp_path):
    class Depth(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            views = {
                n: tfds.features.Image(shape=(3, 4, c), dtype=np.uint16) for n, c in [("a", 1), ("b", 3)]
            }
            features = tfds.features.FeaturesDict(
                {"views": views, "photos": tfds.features.Sequence(tfds.features.Image())}
            )
            return tfds.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            yield 0, {"views": {"a": png(RGB[..., :1]), "b": png(RGB)}, "photos": [b"no picture"]}

    prepare(tfds, Depth(data_dir=tmp_path, file_format="parquet"))
    assert_array_equal(read_data("tfds:depth", ReadOptions(key="views/a")).values[0], RGB[..., 0].ravel())
    assert_array_equal(read_data("tfds:depth", ReadOptions(key="views/b")).values[0], RGB.ravel())
