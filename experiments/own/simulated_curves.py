"""Simulated learning curves. Time runs from 0 to 1, so a shape is the same at every length."""

import numpy as np
from scipy.signal import lfilter


def _descent(time, rng):
    return 1 + rng.uniform(1, 10) * np.exp(-time / rng.uniform(0.02, 0.1))


def _power_law(time, rng):
    return 1 + 0.3 * (time + 0.01) ** -rng.uniform(0.3, 0.8)


def _stairs(time, rng):
    return _descent(time, rng) + 0.5 * (time < 0.2) + 0.2 * (time < 0.4)


def _flat(time, rng):
    return np.ones_like(time)


def _white(count, rng):
    return rng.normal(size=count)


def _correlated(correlation):
    def noise(count, rng):
        return lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], rng.normal(size=count + 200))[200:]

    return noise


def _heavy_tailed(count, rng):
    return rng.standard_t(2, count)


def _growing(count, rng):
    return rng.normal(size=count) * np.linspace(0.2, 2, count)


def _spikes(count, rng):
    """Jumps of up to the loss's own size, which fade within a few epochs."""
    return lfilter([1], [1, -0.5], (rng.random(count) < 0.04) * rng.uniform(0.2, 1, count))


def _restarts(count, rng):
    phase = np.arange(count) / count * rng.integers(2, 6) % 1
    return rng.uniform(0.1, 0.5) * (1 + np.cos(np.pi * phase)) / 2


# The shape, the noise, and upsets that both errors share, or that only the validation error has.
KINDS = {
    "descent to a plateau": {},
    "power law": {"shape": _power_law},
    "stairs": {"shape": _stairs},
    "flat from the start": {"shape": _flat},
    "heavy-tailed noise": {"noise": _heavy_tailed},
    "growing noise": {"noise": _growing},
    "correlated noise, 0.7": {"noise": _correlated(0.7)},
    "correlated noise, 0.9": {"noise": _correlated(0.9)},
    "spikes in both": {"shared": _spikes},
    "spikes in validation alone": {"alone": _spikes},
    "restarts": {"shared": _restarts},
    "negative loss": {"offset": -50},
    "loss that crosses zero": {"offset": -1},
}
TURN = 0.3


def curves(kind, count, rng, rise=0.0):
    """Training and validation errors with 0.5% to 5% of noise. From `TURN` on, the latter gains `rise`."""
    parts = {"shape": _descent, "noise": _white, "offset": 0} | KINDS[kind]
    time = np.linspace(0, 1, count)
    clean = parts["shape"](time, rng)
    shared, alone = (parts[name](count, rng) if name in parts else 0 for name in ("shared", "alone"))
    late = rise * np.maximum(time - TURN, 0) / (1 - TURN)
    size = np.exp(rng.uniform(np.log(0.005), np.log(0.05)))
    training, validation = 0.9 * clean - 0.1 * time - late / 2 + shared, clean + late + shared + alone
    noisy = (curve * (1 + size * parts["noise"](count, rng)) for curve in (training, validation))
    return tuple(curve + parts["offset"] for curve in noisy)
