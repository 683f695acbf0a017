"""Answers for small discrete laws, by quadrature and by search, that share no code with the floors."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp


def information(atoms, chances, variances):
    """I(X; X + noise) for atoms in one or two dimensions, with the noise's variance along each axis."""
    points = atoms / np.sqrt(variances)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    dim = points.shape[1]
    noise = np.stack(np.meshgrid(*[nodes] * dim), axis=-1).reshape(-1, dim)
    weights = np.prod(np.meshgrid(*[weights / weights.sum()] * dim), axis=0).ravel()
    gaps = points[:, None] - points
    logits = -np.sum(gaps**2, axis=-1)[..., None] / 2 - gaps @ noise.T
    return -chances @ logsumexp(logits, b=chances[:, None], axis=1) @ weights


def best_curve_error(atoms, chances, length, rng):
    """The least error found for a curve of this length, which is a decoder with l = 1 and K = length."""

    def shortened(flat):
        corners = flat.reshape(atoms.shape)
        total = np.linalg.norm(np.diff(corners, axis=0), axis=1).sum()
        centre = corners.mean(axis=0)
        return centre + (corners - centre) * min(1.0, length / total)

    def error(flat, order):
        return chances[order] @ np.sum((atoms[order] - shortened(flat)) ** 2, axis=1)

    angles = rng.uniform(0, np.pi, 3)
    orders = [np.argsort(atoms @ [np.cos(angle), np.sin(angle)]) for angle in angles]
    return min(
        minimize(error, atoms[order].ravel(), (order,), options={"maxiter": 40}).fun for order in orders
    )
