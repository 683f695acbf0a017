"""The same counts, saved in each format of matrices."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse


def counts(rows=40, columns=6):
    rng = np.random.default_rng(0)
    return (rng.poisson(3, (rows, columns)) * (rng.random((rows, columns)) < 0.5)).astype(np.float32)


def annotated(x, **more):
    obs = pd.DataFrame(
        {
            "donor": pd.Categorical([f"d{n % 10}" for n in range(x.shape[0])]),
            "depth": np.arange(x.shape[0]) / 2,
        },
        index=[f"cell{n}" for n in range(x.shape[0])],
    )
    # A gene may be named as an identifier or a time is.
    genes = ["id", "time", *(f"g{n}" for n in range(2, x.shape[1]))]
    return anndata.AnnData(x, obs, pd.DataFrame(index=genes), **more)


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def save_matlab_73(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, x in arrays.items():
            if sparse.issparse(x):
                x = x.tocsc()
                parts = {"data": x.data, "ir": x.indices.astype("u8"), "jc": x.indptr.astype("u8")}
                file.create_group(name).update(parts)
                file[name].attrs["MATLAB_sparse"] = np.uint64(x.shape[0])
            else:
                file.create_dataset(name, data=x.T, compression="gzip")
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64")
    return path


def _matrix_market(path, x, opener=open):
    with opener(path, "wb") as file:
        io.mmwrite(file, x)


SPARSE = {
    "csr.npz": lambda path, x: sparse.save_npz(path, sparse.csr_matrix(x)),
    "coo.npz": lambda path, x: sparse.save_npz(path, sparse.coo_array(x)),
    "coordinate.mtx": lambda path, x: _matrix_market(path, sparse.coo_array(x)),
    "coordinate.mtx.gz": lambda path, x: _matrix_market(path, sparse.coo_array(x), gzip.open),
    "sparse.mat": lambda path, x: io.savemat(path, {"A": sparse.csc_array(x)}, do_compression=True),
    "sparse-73.mat": lambda path, x: save_matlab_73(path, A=sparse.csc_array(x)),
    "csr.h5ad": lambda path, x: annotated(sparse.csr_matrix(x)).write_h5ad(path, compression="gzip"),
    "csc.h5ad": lambda path, x: annotated(sparse.csc_array(x)).write_h5ad(path),
}
STREAMED = SPARSE | {
    "dense.h5": lambda path, x: save_hdf5(path, **{"run/values": x.astype(">f4")}),
    "dense-73.mat": lambda path, x: save_matlab_73(path, A=x),
    "dense.h5ad": lambda path, x: annotated(x).write_h5ad(path),
}
FORMATS = STREAMED | {
    "array.mtx": _matrix_market,
    "dense.mat": lambda path, x: io.savemat(path, {"A": x}),
    "dense-4.mat": lambda path, x: io.savemat(path, {"A": x}, format="4"),
    "struct.mat": lambda path, x: io.savemat(path, {"s": {"values": x, "title": "A run"}}),
}


def saved_as(folder, name, x):
    FORMATS[name](folder / name, x)
    return folder / name
