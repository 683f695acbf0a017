import gzip
import sys

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

from aebound.data import ReadOptions, Schema, limits, read_data
from aebound.errors import InputError
from tests.data.matrices import FORMATS, annotated, counts, save_hdf5, save_matlab_73, saved_as

X = counts()
LABELS = np.arange(len(X)) % 3


def save_matlab(path, **arrays):
    io.savemat(path, arrays)
    return path


CONTAINERS = pytest.mark.parametrize("save", [save_matlab, save_matlab_73, save_hdf5])


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_rows(tmp_path, saved, name):
    path = saved_as(tmp_path, name, X)
    assert_array_equal((data := read_data(path)).values, X)
    assert_array_equal(read_data(path, ReadOptions(transpose=True)).values, X.T)
    assert_array_equal(Schema.of(data).read(X).values, X)
    assert_array_equal(Schema.of(read_data(X)).read(path).values, X)
    content = path.read_bytes()
    for length in (len(content) // 2, len(content) - 8):
        with pytest.raises(InputError, match=r"^[^\n]*[Tt]runcated[^\n]*$"):
            read_data(saved(content[:length], f"cut-{name}"))


@CONTAINERS
def test_labels_go_beside_the_rows_and_other_matrices_need_a_key(tmp_path, save):
    path = save(tmp_path / "a.mat", spectra=X, y=LABELS[None] * 1.0, x=np.ones((1, 6)))
    data = read_data(path, ReadOptions(group="y"))
    assert_array_equal(data.values, X)
    assert (data.extras["y"].tolist()[:3], data.groups.tolist()) == (["0", "1", "2"], LABELS.tolist())
    assert "not 'x'" in data.notes[0]
    save(path, p=X, q=2 * X)
    with pytest.raises(InputError, match=r"'p', 'q'.*key="):
        read_data(path)
    assert_array_equal(read_data(path, ReadOptions(key="q")).values, 2 * X)


@CONTAINERS
def test_a_label_for_each_column_stops_the_run(tmp_path, save):
    path = save(tmp_path / "a.mat", X=X.T, y=LABELS[:, None] * 1.0)
    with pytest.raises(InputError, match="'y' has a value for each of the 40 columns"):
        read_data(path)
    data = read_data(path, ReadOptions(transpose=True))
    assert_array_equal(data.values, X)
    assert data.ignored == ("y",)


@pytest.mark.parametrize("save", [save_matlab, save_matlab_73])
def test_matlab_stacks_images_along_the_last_axis(tmp_path, save):
    images = X.reshape(40, 2, 3)
    assert_array_equal(read_data(save(tmp_path / "a.mat", A=images)).values, X)
    path = save(tmp_path / "a.mat", A=np.moveaxis(images, 0, -1))
    with pytest.raises(InputError, match="last axis"):
        read_data(path)
    data = read_data(path, ReadOptions(transpose=True))
    assert data.feature_shape == (2, 3)
    assert_array_equal(data.values, X)


def test_matlab_text(tmp_path):
    names = ["é", "two"] * 20
    old = save_matlab(tmp_path / "old.mat", X=X, cells=np.array(names, object), chars=np.array(names))
    padded = np.array([[ord(letter) for letter in name.ljust(3)] for name in names], np.uint16)
    with h5py.File(new := save_matlab_73(tmp_path / "new.mat", X=X, chars=padded), "r+") as file:
        cells = [file.create_dataset(f"#refs#/{n}", data=row[:, None]) for n, row in enumerate(padded)]
        file.create_dataset("cells", data=[[cell.ref for cell in cells]], dtype=h5py.ref_dtype)
        file["cells"].attrs["MATLAB_class"] = np.bytes_("cell")
        for text in (*cells, file["chars"]):
            text.attrs["MATLAB_class"] = np.bytes_("char")
    for path in (old, new):
        assert read_data(path).extras.to_dict("list") == {"cells": names, "chars": names}
    with pytest.raises(InputError, match="real numbers"):
        read_data(save_matlab(old, X=X + 1j))


def test_another_groups_labels_stay_there(tmp_path):
    arrays = {"train/x": X, "train/y": LABELS, "test/x": 2 * X, "test/y": LABELS + 1}
    assert read_data(save_hdf5(tmp_path / "a.h5", **arrays), ReadOptions(key="/test/x")).ignored == (
        "test/y",
    )


def test_packed_values_and_records(tmp_path):
    with h5py.File(path := save_hdf5(tmp_path / "a.nc", v=np.int16([[1, 2], [-9, 4], [5, 6]])), "r+") as file:
        file["v"].attrs.update(scale_factor=0.5, add_offset=10.0, _FillValue=np.int16([-9]))
    assert read_data(path, ReadOptions(missing="drop")).values.tolist() == [[10.5, 11], [12.5, 13]]
    records = np.rec.fromarrays([LABELS.astype("S1"), *X.T[:2] + 0.5], names="id,a,b")
    data = read_data(save_hdf5(path, log=records))
    assert (data.columns, data.extras["id"][1]) == (("a", "b"), "1")


@pytest.mark.parametrize("kind", ["link", "soft link", "storage", "virtual"])
def test_no_other_file_is_read(tmp_path, kind):
    other = str(save_hdf5(tmp_path / "other.h5", X=X))
    X.tofile(raw := tmp_path / "other.raw")
    with h5py.File(path := save_hdf5(tmp_path / "a.h5", own=2 * X), "r+") as file:
        if kind == "link":
            file["X"] = h5py.ExternalLink(other, "X")
        elif kind == "soft link":
            file["root"], file["X"] = h5py.ExternalLink(other, "/"), h5py.SoftLink("/root/X")
        elif kind == "storage":
            file.create_dataset("X", X.shape, X.dtype, external=[(raw, 0, X.nbytes)])
        else:
            layout = h5py.VirtualLayout(X.shape, X.dtype)
            layout[:] = h5py.VirtualSource(other, "X", X.shape)
            file.create_virtual_dataset("X", layout)
    for key in (None, "X"):
        with pytest.raises(InputError, match="points to other files"):
            read_data(path, ReadOptions(key=key))
    assert_array_equal(read_data(path, ReadOptions(key="own")).values, 2 * X)


def test_10x_genomics(tmp_path):
    stored = sparse.csc_array(X.T)
    arrays = {name: getattr(stored, name) for name in ("data", "indices", "indptr", "shape")}
    arrays |= {"barcodes": np.arange(40).astype("S"), "features/name": np.array(list("abcdef"), "S")}
    data = read_data(save_hdf5(tmp_path / "a.h5", **{f"matrix/{name}": x for name, x in arrays.items()}))
    assert (data.columns, data.ignored) == (tuple("abcdef"), ("barcode",))
    assert_array_equal(data.values, X)
    io.mmwrite(path := tmp_path / "GSM1_matrix.mtx", stored)
    (tmp_path / "GSM1_barcodes.tsv.gz").touch()
    with pytest.raises(InputError, match=r"a column for each cell.*transpose"):
        read_data(path)


@pytest.mark.parametrize("held", ["file", "memory", "backed"])
def test_anndata(tmp_path, held):
    import anndata

    source = annotated(sparse.csr_array(X), layers={"twice": 2 * X}, obsm={"X_pca": X[:, :2]})
    source.raw = annotated(np.tile(X, 2))
    if held != "memory":
        source.write_h5ad(path := tmp_path / "a.h5ad")
        source = path if held == "file" else anndata.read_h5ad(path, backed="r")
    data = read_data(source, ReadOptions(group="donor"))
    assert_array_equal(data.values, X)
    assert data.columns[:3] == ("id", "time", "g2")
    assert data.extras.iloc[11].to_dict() == {"obs_names": "cell11", "donor": "d1", "depth": "5.5"}
    assert data.groups.tolist() == [n % 10 for n in range(40)]
    for key, expected in {"twice": 2 * X, "obsm/X_pca": X[:, :2], "raw": np.tile(X, 2)}.items():
        assert_array_equal(read_data(source, ReadOptions(key=key)).values, expected)
    with pytest.raises(InputError, match="'layers/twice'"):
        read_data(source, ReadOptions(key="counts"))
    with pytest.raises(InputError, match="come with 'obs_names', 'donor', 'depth'"):
        read_data(source, ReadOptions(group="patient"))


def test_anndata_before_0_7(tmp_path):
    obs = np.rec.fromarrays([np.char.add(b"c", np.arange(40).astype("S")), LABELS], names="index,kind")
    var = np.rec.fromarrays([np.array(list("abcdef"), "S")], names="index")
    arrays = {"X": X, "obs": obs, "var": var, "uns/kind_categories": np.array(list("pqr"), "S")}
    data = read_data(save_hdf5(tmp_path / "a.h5ad", **arrays))
    assert (data.columns, data.extras.iloc[2].tolist()) == (tuple("abcdef"), ["c2", "r"])


def test_genes_are_found_by_name_and_the_others_are_not_carried():
    data = Schema.of(read_data(annotated(X)[:, [4, 2]])).read(annotated(X))
    assert_array_equal(data.values, X[:, [4, 2]])
    assert (list(data.extras), data.ignored[3:5]) == (["obs_names", "donor", "depth"], ("id", "time"))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = saved_as(tmp_path, "dense.h5ad", X)
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(InputError, match=r"pip install '.*\[anndata\]'"):
        read_data(path)


@pytest.mark.parametrize("part, value", [("indices", 6), ("indices", -1), ("indptr", 10**6)])
def test_damaged_indices_are_not_followed(tmp_path, part, value):
    with h5py.File(path := saved_as(tmp_path, "csr.h5ad", X), "r+") as file:
        file["X"][part][3] = value
    matrix = sparse.csr_array(X)
    getattr(matrix, part)[3] = value
    sparse.save_npz(tmp_path / "a.npz", matrix)
    for source in (path, tmp_path / "a.npz", matrix):
        with pytest.raises(InputError, match="damaged"):
            read_data(source)


def test_small_files_that_claim_much_are_refused(tmp_path, saved, monkeypatch):
    header = "%%MatrixMarket matrix coordinate real general\n"
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", (10**8, 1000), "f4", chunks=(100, 1000))
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array((10**9, 1000)))
    io.savemat(tmp_path / "a.mat", {"s": {"X": np.zeros((1000, 1000))}}, do_compression=True)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    for path, message in [
        (tmp_path / "a.h5", "would unpack"),
        (tmp_path / "a.mat", "would unpack"),
        (tmp_path / "a.npz", "100,000 cells for each value"),
        (saved(header + "1000000000 1000 1\n1 1 1\n", "a.mtx"), "100,000 cells for each value"),
        (saved(header + "1000 1000 100000000000\n1 1 1\n", "b.mtx"), "would unpack"),
        (saved(header + "2 1000000 1\n1 1 1\n", "c.mtx"), "1,000,000 columns"),
        (saved(gzip.compress((tmp_path / "a.h5").read_bytes()), "a.h5.gz"), "would unpack"),
    ]:
        with pytest.raises(InputError, match=message):
            read_data(path, stream=True)


def test_matrix_market_as_an_editor_saves_it(read):
    text = "\ufeff%%MatrixMarket matrix coordinate integer symmetric\r\n% a\r\n\r\n2 2 2\r\n1 1 3\r\n2 1 14"
    assert read(text).values.tolist() == [[3, 14], [14, 0]]


def test_matrix_market_that_may_be_cut_in_its_last_number(read):
    text = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 3\n2 2 1.5E-3\n"
    assert (read(text).values[1, 1], read(text).notes) == (0.0015, ())
    assert "cut short, so was its value, '1.5'" in read(text[:-4]).notes[0]
    with pytest.raises(InputError, match="truncated"):
        read(text[:-2])


@pytest.mark.parametrize(
    "kind, value", [("real", "1,5"), ("real", "1.5-100"), ("real", "1.5D+02"), ("integer", "1.5")]
)
def test_a_number_is_not_cut_at_its_first_odd_character(read, kind, value):
    with pytest.raises(InputError, match="must hold only plain"):
        read(f"%%MatrixMarket matrix coordinate {kind} general\n% a, b\n2 2 2\n1 1 1\n2 2 {value}\n")


@pytest.mark.parametrize("place, value", [(176, 0), (176, 14), (145, 8)], ids=["type", "nested", "complex"])
def test_a_damaged_matlab_variable_does_not_reach_scipy(tmp_path, saved, place, value):
    content = bytearray(save_matlab(tmp_path / "a.mat", X=X, y=LABELS).read_bytes())
    content[place] = value
    with pytest.raises(InputError, match="damaged: a variable"):
        read_data(saved(bytes(content), "a.mat"))
