"""The arguments of one call of the compiled step, for any method."""

import jax
import numpy as np

from aebound.models import initial_model
from aebound.training import plan_architecture
from aebound.training.step import Settings, Weights, optimiser

ROWS = np.random.default_rng(0).random((60, 16), np.float32)
# Four devices cannot share it evenly.
BATCH = 30
BETAS = (0.9, 0.99)


def step_arguments(method, network="dense", lipschitz=None):
    """The static arguments, and the arrays."""
    shape = plan_architecture(network, len(ROWS), (4, 4), 2, constrained=lipschitz is not None)
    model, rng = initial_model(shape, ROWS, seed=0, lipschitz=lipschitz), np.random.default_rng(0)
    if hasattr(method, "attach"):
        model, prepared = method.attach(model, ROWS, np.arange(len(ROWS)) % 3, seed=0)
    else:
        prepared = method.prepare(ROWS, 2, 0)
    # At the start some layers are zero, and hide the gradients of the others.
    params = jax.tree.map(lambda w: w + rng.normal(0, 0.05, w.shape).astype("f"), model.variables["params"])
    weights = Weights(params, prepared.extra)
    shapes = jax.eval_shape(optimiser(BETAS).init, weights)
    return (model.network, method, BETAS), (
        weights,
        jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes),
        {"constants": model.variables["constants"]},
        method.stages(prepared.context, 2)[0].context,
        Settings(np.float32(0.1), np.float32(0.2), np.int32(0), np.uint32(0)),
        ROWS,
        # Room for two steps, or there would be no loop.
        np.tile(rng.permutation(len(ROWS))[:BATCH], (2, 1)).astype(np.int32),
        np.float32([0.01, 0.01]),
        np.int32(1),
    )
