"""One small problem for the training tests, so that they share their compiled steps."""

import jax
import numpy as np

from aebound.models import Architecture, initial_model
from aebound.training import RowSource, Schedule, train

ANGLES = np.random.default_rng(0).uniform(0, 3, 300)
ARC = np.column_stack(
    [np.cos(ANGLES), np.sin(ANGLES), np.cos(2 * ANGLES) / 2, np.sin(2 * ANGLES) / 2]
).astype("f")
TRAINING, VALIDATION = ARC[:200], ARC[200:]
SCHEDULE = Schedule(steps=600, batch_size=32, learning_rate=0.01, steps_per_check=60)


def start(latent_dim=1, lipschitz=None):
    shape = Architecture(
        "dense", (4,), latent_dim, (16,), (16,), components=4, constrained=lipschitz is not None
    )
    return initial_model(shape, TRAINING, seed=0, lipschitz=lipschitz)


def fit(method, schedule=SCHEDULE, model=None, *, seed=0, validation=VALIDATION, **more):
    model = model or start()
    prepared = method.prepare(TRAINING, model.latent_dim, seed)
    source = RowSource(TRAINING)
    return train(model, method, source, schedule, seed=seed, prepared=prepared, validation=validation, **more)


def same(first, second):
    return jax.tree.all(jax.tree.map(np.array_equal, first.model.variables, second.model.variables))
