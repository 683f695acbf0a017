"""From a trained model to all that an `Autoencoder` holds, without loading scikit-learn."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.data import Dataset, Scaling
from aebound.data.schema import Schema
from aebound.estimator.storage import Saved
from aebound.graphs import nearest_neighbours
from aebound.methods import make_method
from aebound.models import Model

_ROWS_FOR_DISTANCE_SCALE = 1000


def adopted(
    model: Model, scaling: Scaling, data: Dataset, notes: Sequence[str], /, **parameters: Any
) -> Saved:
    """`parameters` are the arguments of the `Autoencoder` that would train so."""
    options = parameters.get("method_options")
    method = make_method(parameters.get("method", "vanilla"), options)
    distance_scale = None
    if method.geometric:
        sample = data.values[sample_rows(len(data.values), _ROWS_FOR_DISTANCE_SCALE)]
        distance_scale = _distance_scale(model, scaling.apply(sample))
    parameters["method_options"] = options and dict(options)
    record = {"name": method.name, "options": asdict(method)}
    schema = Schema.of(data, scaling.mean)
    return Saved(model, scaling, schema, parameters, record, method.ordered, distance_scale, (*notes,))


def _distance_scale(model: Model, rows: np.ndarray) -> float | None:
    """Measured between neighbouring codes, since some methods keep distances only up to a scale.

    Decoded rows stand in for the data, whose noise would lengthen every short step.
    """
    codes = np.unique(model.encode(rows), axis=0)
    if len(codes) < 2:
        return None
    distances, nearest = nearest_neighbours(codes, 1)
    decoded = model.decode(codes)
    return float(np.linalg.norm(decoded - decoded[nearest[:, 0]], axis=1).sum() / distances.sum())
