import gzip
import io
import pickle
import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from aebound.data import ReadOptions, limits, read_data
from aebound.errors import InputError

IMAGES = np.random.default_rng(0).integers(0, 256, (5, 3, 4), dtype=np.uint8)
X = np.random.default_rng(0).normal(size=(6, 3))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def idx(shape, data, code=0x08):
    return struct.pack(f">HBB{len(shape)}I", 0, code, len(shape), *shape) + data


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content",
    [npy(IMAGES), npy(np.asfortranarray(IMAGES)), idx(IMAGES.shape, IMAGES.tobytes())],
    ids=["npy", "fortran", "idx"],
)
def test_arrays_keep_their_dtype_and_shape(read, content, pack):
    dataset = read(pack(content))
    assert (dataset.values.dtype, dataset.feature_shape) == (np.uint8, (3, 4))
    assert_array_equal(dataset.values, IMAGES.reshape(5, 12))


def test_idx_is_big_endian(read):
    values = read(idx(X.shape, X.astype(">f8").tobytes(), 0x0E)).values
    assert values.dtype.isnative
    assert_array_equal(values, X)


def test_npz_finds_x_and_keeps_y_beside_it(read):
    dataset = read(npz(y=np.arange(6) // 2, X=X), group="y")
    assert_array_equal(dataset.values, X)
    assert dataset.extras["y"].tolist() == list("001122")
    assert dataset.groups.tolist() == [0, 0, 1, 1, 2, 2]


def test_npz_with_several_tables_needs_a_key(read):
    with pytest.raises(InputError, match=r"'p', 'q'.*ReadOptions\(key="):
        read(npz(p=X, q=2 * X))
    with pytest.raises(InputError, match="key 'r' names no array"):
        read(npz(p=X, q=2 * X), key="r")
    assert_array_equal(read(npz(p=X, q=2 * X), key="q").values, 2 * X)


def test_record_arrays_have_named_columns(read):
    dataset = read(npy(np.rec.fromarrays(X.T, names="a,b,c")))
    assert dataset.columns == ("a", "b", "c")
    assert_array_equal(dataset.values, X)


def test_a_text_column_may_be_named_as_a_format_starts(read):
    assert read("PAR1,PAR2\n1.5,2.5\n0.5,4.5\n").columns == ("PAR1", "PAR2")


def test_pickled_labels_are_not_loaded(read):
    dataset = read(npz(X=X, y=np.array([None] * 6)))
    assert dataset.extras is None
    assert "not 'y'" in dataset.notes[0]


BROKEN = {
    "object array": (npy(np.array([[None]])), "pickled"),
    "pickle": (pickle.dumps(X), "pickle"),
    "complex": (npy(X + 0j), "real numbers"),
    "no rows": (npy(X[:0]), r"shape is \(0, 3\)"),
    "cut npy": (npy(X)[:-8], "holds less data"),
    "cut npy header": (npy(X)[:30], "truncated or damaged"),
    "cut npz": (npz(X=X)[:-30], "truncated or damaged"),
    "cut gzip": (gzip.compress(npy(X))[:-30], "truncated or damaged"),
    "cut parquet": (pd.DataFrame(X).to_parquet()[:-30], "truncated or damaged"),
    "idx claims more": (idx((2**31, 28, 28), b"abc"), "holds less data"),
    "gzip idx claims more": (gzip.compress(idx((2**31, 28, 28), b"abc")), "holds less data"),
    "idx claims less": (idx((2, 2), b"abcdef"), "holds more data"),
    "a million columns": (npy(np.zeros((1, 10**6), np.uint8)), "1,000,000 columns"),
    "a million cells": (",".join("1" * 10**6), "1,000,000 columns"),
    "a million spaced cells": (" ".join("1" * 10**6), "1,000,000 columns"),
    "noise": (bytes(range(128, 256)), "neither UTF-8 text nor"),
}


@pytest.mark.parametrize("content, message", BROKEN.values(), ids=BROKEN)
def test_broken_files_are_refused_by_name(read, content, message):
    with pytest.raises(InputError, match=rf"table.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        npz(X=np.zeros((10**5, 4))),
        gzip.compress(b"0,0\n" * 10**6),
        pd.DataFrame({"a": np.zeros(2 * 10**6, np.int8)}).to_parquet(),
    ],
    ids=["npz", "text", "parquet"],
)
def test_archives_that_expand_too_far_are_refused(read, monkeypatch, content):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="would unpack"):
        read(content)


def test_data_larger_than_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "memory_budget", lambda: 100)
    with pytest.raises(InputError, match="half of this machine's memory"):
        read(npy(X))


def test_missing_file_lists_the_built_in_names():
    with pytest.raises(InputError, match=r"digit: No such file.*digits.*uniform"):
        read_data("digit")


def test_built_in_names(tmp_path, monkeypatch):
    (tmp_path / "digits").mkdir()
    monkeypatch.chdir(tmp_path)
    digits, uniform = read_data("digits"), read_data("uniform")
    assert (digits.values.shape, digits.feature_shape, digits.default_scale) == ((1797, 64), (64,), "auto")
    assert (uniform.entropy, uniform.default_scale) == (0, "none")
    assert read_data("uniform", ReadOptions(drop=0)).entropy is None


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32, np.float64])
def test_arrays_and_frames_in_memory_keep_their_dtype(dtype):
    x = IMAGES[:, 0].astype(dtype)
    for source in (x, pd.DataFrame(x).assign(name="a")):
        assert read_data(source).values.dtype == dtype
        assert_array_equal(read_data(source).values, x)


def test_jax_arrays_lists_and_masks():
    import jax.numpy as jnp

    assert_array_equal(read_data(np.array([[1.5, 2]], jnp.bfloat16)).values, [[1.5, 2]])
    assert_array_equal(read_data(jnp.asarray(IMAGES)).values, IMAGES.reshape(5, 12))
    assert_array_equal(read_data([[True, False]]).values, [[1, 0]])
    with pytest.raises(InputError, match="rows of one length"):
        read_data([[1, 2], [3]])
    with pytest.raises(InputError, match="1 missing value"):
        read_data(np.ma.masked_equal([[1, 2], [3, 4]], 3))


@pytest.mark.parametrize("through_parquet", [False, True])
def test_typed_columns(read, through_parquet):
    frame = pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=3),
            "kind": pd.Categorical(["high", "low", "high"]),
            "count": pd.array([4, None, 9], "Int64"),
            "flag": [True, False, False],
            "spelled": ["1.5", "2", "-3"],
            "v": [[0.5, 1.0], [2.5, 3.0], [4.5, 0.0]],
        },
        index=pd.Index([70, 20, 40], name="patient"),
    )
    dataset = (
        read(frame.to_parquet(), missing="drop")
        if through_parquet
        else read_data(frame, ReadOptions(missing="drop"))
    )
    assert dataset.columns == ("count", "flag", "spelled", "v[0]", "v[1]")
    assert_array_equal(dataset.values, [[4, 1, 1.5, 0.5, 1], [9, 0, -3, 4.5, 0]])
    assert dataset.extras.iloc[1].tolist() == ["40", "2024-01-03", "high"]


def test_stray_word_in_a_frame():
    with pytest.raises(InputError, match=r"'oops' at row 1 \(counted from 0\), column 'a'"):
        read_data(pd.DataFrame({"a": [1.5, "oops", 2.5]}))


def save_images(folder, images):
    for name, image in images.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(folder / name)
    return folder


def test_folder_of_images(tmp_path):
    grey_as_colour = Image.fromarray(IMAGES[1]).convert("RGB")
    save_images(tmp_path, {"dog/1.PNG": grey_as_colour, "cat/1.bmp": IMAGES[0], ".cache/1.png": IMAGES[2]})
    (tmp_path / "labels.txt").write_text("cat")
    dataset = read_data(tmp_path)
    assert dataset.feature_shape == (3, 4)
    assert_array_equal(dataset.values, IMAGES[:2].reshape(2, 12))
    assert dataset.extras.to_dict("list") == {"file": ["cat/1.bmp", "dog/1.PNG"], "folder": ["cat", "dog"]}
    assert "labels.txt" in dataset.notes[0]


def test_images_are_read_as_they_are_shown(tmp_path):
    palette = Image.new("P", (1, 1), 1)
    palette.putpalette([0, 0, 0, 10, 20, 30])
    clear = Image.new("RGBA", (1, 1), (5, 6, 7, 0))
    save_images(tmp_path, {"a.png": palette, "b.png": clear, "c.png": Image.new("L", (1, 1), 9)})
    assert read_data(tmp_path).values.tolist() == [[10, 20, 30], [255] * 3, [9] * 3]


def test_sixteen_bit_images_are_not_clipped(tmp_path):
    deep = IMAGES[0].astype(np.uint16) * 257
    assert_array_equal(read_data(save_images(tmp_path, {"a.png": deep})).values[0], deep.ravel())


def test_bad_folders(tmp_path):
    with pytest.raises(InputError, match="no images"):
        read_data(tmp_path)
    with pytest.raises(InputError, match=r"b.png is 3×4 pixels, but a.png is 4×3"):
        read_data(save_images(tmp_path, {"a.png": IMAGES[0], "b.png": IMAGES[0].T}))
    (tmp_path / "b.png").write_bytes(b"not an image")
    with pytest.raises(InputError, match=r"b.png cannot be read"):
        read_data(tmp_path)


def test_reading_an_array_loads_no_heavy_library(saved):
    script = (
        f"import sys; from aebound.data import read_data; read_data({str(saved(npy(X)))!r});"
        "print(*sorted({'jax', 'pandas', 'pyarrow', 'sklearn', 'PIL'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    )
