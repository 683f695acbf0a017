"""Size a convolutional Flax autoencoder, and compare with plain, separate trainings of its sizes.

The plain training is a Flax tutorial's: Adam at 0.001 and batches of 64, keeping the best epoch.
"""

import time
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

import aebound
from experiments.common import make_parser, write_json, write_table


class ConvEncoder(nn.Module):
    latent_dim: int

    @nn.compact
    def __call__(self, x, train: bool):
        x = x[..., None]
        for features in (8, 16):
            x = nn.Conv(features, (3, 3), strides=2)(x)
            x = nn.relu(nn.BatchNorm(use_running_average=not train)(x))
        x = nn.relu(nn.Dense(128)(x.reshape(len(x), -1)))
        return nn.Dense(self.latent_dim)(nn.Dropout(0.1, deterministic=not train)(x))


class ConvDecoder(nn.Module):
    side: int

    @nn.compact
    def __call__(self, z, train: bool):
        x = nn.relu(nn.Dense(128)(z))
        x = nn.relu(nn.Dense(self.side**2)(x)).reshape(len(z), self.side // 4, self.side // 4, 16)
        x = nn.ConvTranspose(8, (3, 3), strides=(2, 2))(x)
        x = nn.relu(nn.BatchNorm(use_running_average=not train)(x))
        return nn.sigmoid(nn.ConvTranspose(1, (3, 3), strides=(2, 2))(x))


def make(size):
    return ConvEncoder(size), ConvDecoder(side=12)


class Joined(nn.Module):
    encoder: nn.Module
    decoder: nn.Module

    def __call__(self, x, train):
        return self.decoder(self.encoder(x, train), train).reshape(x.shape)


def plain_error(modules, training, validation, test, epochs):
    """The test error, with none of aebound's code."""
    model, adam, rng = Joined(*modules), optax.adam(1e-3), np.random.default_rng(0)

    @jax.jit
    def step(variables, moments, batch, number):
        def loss(params):
            rngs = {"dropout": jax.random.key(number)}
            out, state = model.apply(
                variables | {"params": params}, batch, True, rngs=rngs, mutable=["batch_stats"]
            )
            return jnp.mean((out - batch) ** 2), state

        gradients, state = jax.grad(loss, has_aux=True)(variables["params"])
        updates, moments = adam.update(gradients, moments)
        return state | {"params": optax.apply_updates(variables["params"], updates)}, moments

    @jax.jit
    def error(variables, rows):
        return jnp.sum((model.apply(variables, rows, False) - rows) ** 2) / len(rows)

    variables = jax.jit(partial(model.init, train=False))(jax.random.key(0), training[:1])
    moments, least, best = adam.init(variables["params"]), np.inf, variables
    for _ in range(epochs):
        for batch in rng.permutation(training)[: len(training) // 64 * 64].reshape(-1, 64, *test.shape[1:]):
            variables, moments = step(variables, moments, batch, rng.integers(2**31))
        if (reached := error(variables, validation)) < least:
            least, best = reached, variables
    return float(error(best, test))


def images(source, count):
    """In [0, 1], cropped and halved to 12 × 12 so that a CPU can train every size."""
    values = np.random.default_rng(0).choice(aebound.read_data(source).values, count, replace=False)
    x = values.reshape(count, 28, 28)[:, 2:-2, 2:-2].astype(np.float32)
    return (x / x.max()).reshape(count, 12, 2, 12, 2).mean(axis=(2, 4))


def main(arguments=None):
    parser = make_parser("own", __doc__)
    parser.add_argument("mnist", help="MNIST's training images, as an IDX file")
    parser.add_argument("--keep", type=float, default=0.85)
    parser.add_argument("--also", type=int, nargs="*", default=[2, 64], help="more rungs to train plainly")
    options = parser.parse_args(arguments)
    x, test = np.split(images(options.mnist, 5000), [3000])
    quick = {"effort": 0.01, "latent_dims": [64]} if options.quick else {}

    start = time.process_time()
    report = aebound.find_latent_size(x, options.keep, network=make, test=test, scale="none", **quick)
    seconds = {"search": time.process_time() - start}
    print(report.sentence, flush=True)
    measured, answer = {row.latent_dim: row for row in report.sizes}, report.best_latent_dim
    rows = []
    for size in sorted({answer - 1, answer, *options.also} & measured.keys()):
        start = time.process_time()
        plain = plain_error(make(size), x[:2600], x[2600:], test, 1 if options.quick else 100)
        seconds[size], own = time.process_time() - start, measured[size]
        kept = (f"{1 - error / report.total_variance:.1%}" for error in (own.error, plain, own.pca_error))
        rows.append((size, *kept, f"{own.error / plain:.2f}"))
    write_table(options.out / "flax.md", ("size", "kept", "plain", "PCA", "error ÷ plain"), rows)
    write_json(options.out / "flax.json", {"cpu_seconds": seconds, "report": report.to_dict()})


if __name__ == "__main__":
    main()
