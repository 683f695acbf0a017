"""After its first value, a sweep over sizes, seeds or K compiles nothing."""

import jax
import numpy as np
import pytest

from aebound import Autoencoder, OverfitMonitor, bounds, error_floor
from aebound.search import find_floors, floors_for_entropy

ROWS = np.random.default_rng(0).random((60, 8))


@pytest.fixture
def compilations():
    events = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


def every_bound(size, constant, seed):
    for floor in (bounds.paper_floor, bounds.paper_floor_approx, bounds.sharp_floor):
        floor(8 + seed, size, constant, -1.0 - seed)
    bounds.spectral_floor(ROWS[seed], size, constant)
    bounds.variance_floor(1 + seed, size, constant)


def monitor(size, constant, seed):
    watching = OverfitMonitor(
        ROWS, latent_dim=size, reduction="sum", latent_range=(0, 1), entropy=-1.0, seed=seed
    )
    watching.update(1.0, lipschitz=constant)


def fit(size, constant, seed):
    model = Autoencoder(size, lipschitz=constant, epochs=1, seed=seed).fit(ROWS)
    model.inverse_transform(model.transform(ROWS))


SWEEPS = {
    "bounds": every_bound,
    "error_floor": lambda size, constant, seed: error_floor(ROWS, size, constant, entropy=-1.0, seed=seed),
    "floor DATA": lambda size, constant, seed: find_floors(
        ROWS, [size], constant, keep=0.9, entropy=-1.0, seed=seed
    ),
    "floor --dim": lambda size, constant, seed: floors_for_entropy(
        8, -seed, [size], constant, max_error=0.01
    ),
    "monitor": monitor,
    "fit": lambda size, constant, seed: fit(size, None, seed),
    "fit under a limit": fit,
}


def test_compilations_are_seen(compilations):
    jax.jit(lambda x: x + 1)(ROWS)
    assert len(compilations) == 1


@pytest.mark.parametrize("name", SWEEPS)
def test_later_values_compile_nothing(name, compilations):
    SWEEPS[name](1, 2.0, 0)
    compilations.clear()
    for values in ((2, 3, 1), (np.int64(3), 0.5, 2)):
        SWEEPS[name](*values)
    assert compilations == []
