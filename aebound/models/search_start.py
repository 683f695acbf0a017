"""Where a network for search starts, and how it is made ready for an index."""

import math
from dataclasses import replace

import jax
import numpy as np

from aebound._util.blocks import sample_rows
from aebound.models.architecture import Architecture
from aebound.models.model import Model, box_margin
from aebound.models.pca import Pca

# Small first weights keep the hidden layer nearly quadratic, and it then does better on new rows.
_HIDDEN_SCALE = 0.3
_ROWS_FOR_DECODER = 10_000


def projecting(architecture: Architecture, pca: Pca, *, centred: bool, seed: int = 0) -> Model:
    """The model that projects on the principal components or, if not `centred`, on the singular vectors."""
    features, size = architecture.input_dim, architecture.latent_dim
    axes = (pca.basis if centred else pca.uncentred_basis)[:, :size]
    axes = np.pad(axes, ((0, 0), (0, size - axes.shape[1])))
    feature_scale = math.sqrt(pca.variances.sum() / features) or 1.0
    params = {
        "encoder_skip": {"kernel": axes, "bias": (0 if centred else 1) * pca.mean @ axes / feature_scale},
        "decoder": {"output": {"kernel": np.zeros((size, features))}},
        "bias": pca.mean,
        "log_sharpness": 0.0,
    }
    for width in architecture.encoder:
        kernel = np.random.default_rng(seed).normal(0, _HIDDEN_SCALE / math.sqrt(features), (features, width))
        params["encoder"] = {"dense_0": {"kernel": kernel, "bias": np.zeros(width)}}
        params["code"] = {"kernel": np.zeros((width, size)), "bias": np.zeros(size)}
    constants = {
        "mean": pca.mean,
        "feature_scale": feature_scale,
        "code_scale": math.sqrt(pca.variances[:size].sum() / size) or 1.0,
        "half_width": np.ones(size),
    }
    return Model(architecture, _as_float32({"params": params, "constants": constants}))


def ready_for_index(model: Model, rows: np.ndarray) -> Model:
    """The open units, with the same neighbours, a box that holds their codes, and the best linear decoder.

    They are turned at random, so that all have about one range and lose alike by rounding.
    """
    size = int(np.count_nonzero(model.sides))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0].astype(np.float32)
    model = model.first_units(size)
    turned = model.network.with_units(model.variables, lambda values, axis: values @ turn if axis else values)
    model = replace(model, variables=turned)
    codes = model.encode(rows).astype(np.float64)
    half_width = np.full(size, box_margin(len(rows)) * np.abs(codes).max() or 1, np.float32)
    sample = sample_rows(len(rows), _ROWS_FOR_DECODER)
    codes, rows = codes[sample], rows[sample]
    centre, mean = codes.mean(axis=0), rows.mean(axis=0, dtype=np.float64)
    codes -= centre
    kernel = np.linalg.lstsq(codes.T @ codes, codes.T @ (rows - mean), rcond=1e-10)[0]
    decoder = _as_float32({"decoder": {"output": {"kernel": kernel}}, "bias": mean - centre @ kernel})
    return model.replacing("params", **decoder).replacing("constants", half_width=half_width)


def _as_float32(arrays: dict) -> dict:
    return jax.tree.map(lambda value: np.asarray(value, np.float32), arrays)
