"""The races against SciPy."""

import jax
import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.stats import gaussian_kde

from aebound import bounds, estimate_entropy
from experiments.benchmarks.race import Race


def entropy_races(options):
    rows = np.random.default_rng(0).random((100, 5) if options.quick else (10_000, 436))
    yield Race(
        f"kernel entropy, {len(rows):,} × {rows.shape[1]}",
        lambda: f"{estimate_entropy(rows, 'paper-released').nats:.3f} nats",
        lambda: f"{-gaussian_kde(rows.T).logpdf(rows.T).mean():.3f} nats",
    )


def bound_races(options):
    """Compiled floors with their gradients in K and h. SciPy finds only F's maximisers, well bracketed."""
    count, rng = 1000 if options.quick else 10**6, np.random.default_rng(0)
    d = np.round(10 ** rng.uniform(0.6, 6, count))
    latent = np.maximum(1, np.floor(d * rng.uniform(0, 0.499, count)))
    k, h = 10 ** rng.uniform(-3, 6, count), -8 * d * rng.random(count)

    def theirs():
        ratio = latent / d
        slope, level = 0.5 - ratio, np.log(np.sqrt(ratio) / (np.pi * np.e * k)) + 2 * h / d
        bracket = [np.minimum(edge / slope, edge / 1.5) for edge in (level - 1.1, level + 1e-3)]
        found = find_root(
            lambda z, p, r, c: p * z + (1 + r) * np.logaddexp(0, z) - c, bracket, args=(slope, ratio, level)
        )
        assert found.success.all()

    for bits in (32, 64):
        for name, floor_fn in (("F*", bounds.log_paper_floor), ("G*", bounds.log_sharp_floor)):
            compiled = jax.jit(jax.vmap(jax.value_and_grad(floor_fn, (2, 3))))

            def ours(compiled=compiled, bits=bits):
                with jax.enable_x64(bits == 64):
                    jax.block_until_ready(compiled(d, latent, k, h))

            ours()
            yield Race(f"{count:,} values of {name} in float{bits}", ours, theirs)
