import io
import socket

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from aebound.data import ReadOptions, read_data
from aebound.errors import InputError

IMAGES = np.random.default_rng(0).integers(0, 256, (9, 4, 4, 1), dtype=np.uint8)


def png(pixels):
    """TFDS needs TensorFlow to encode an array, but not to store a file."""
    Image.fromarray(pixels[..., 0]).save(file := io.BytesIO(), "PNG")
    return io.BytesIO(file.getvalue())


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("the network was used")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    tfds = pytest.importorskip("tensorflow_datasets")
    # Otherwise preparing asks a public bucket about the data set.
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)

    class Tiny(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "image": tfds.features.Image(shape=(4, 4, 1)),
                "label": tfds.features.ClassLabel(num_classes=9),
            }
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples(range(6)), "test": self._generate_examples(range(6, 9))}

        def _generate_examples(self, rows):
            return ((i, {"image": png(IMAGES[i]), "label": i}) for i in rows)

    builder = Tiny(data_dir=tmp_path, file_format="array_record")
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))


def test_prepared_data_set(prepared):
    for source, rows in [("tfds:tiny", range(6)), ("tfds:tiny:1.0.0:test", range(6, 9))]:
        dataset = read_data(source)
        labels = dataset.extras["label"].astype(int)
        assert sorted(labels) == list(rows)
        assert dataset.feature_shape == (4, 4, 1)
        assert_array_equal(dataset.values, IMAGES[labels].reshape(-1, 16))
    assert len(read_data("tfds:tiny:train[:4]").values) == 4
    with pytest.raises(InputError, match="no split 'dev'"):
        read_data("tfds:tiny:dev")
    with pytest.raises(InputError, match="Cannot select"):
        read_data("tfds:tiny:train[a]")
    with pytest.raises(InputError, match="key 'sound'"):
        read_data("tfds:tiny", ReadOptions(key="sound"))


@pytest.mark.parametrize("source", ["tfds:mnist", "tfds:huggingface:mnist"])
def test_nothing_is_downloaded(tmp_path, monkeypatch, source):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match=r"not prepared.*never downloads"):
        read_data(source)
    assert not list(tmp_path.iterdir())
