"""The hidden layers of encoders and decoders. Each stack ends in an activation or says that it does not."""

import math

import flax.linen as nn
import jax

from aebound.models.architecture import Architecture
from aebound.models.dense_chain import SLOPES

# Each activation with its largest slope.
ACTIVATIONS = {
    name: (getattr(nn, name), SLOPES[name].steepest) for name in ("silu", "relu", "elu", "sigmoid")
}


def _dense_layers(x: jax.Array, widths: tuple[int, ...], activation: str) -> jax.Array:
    for depth, width in enumerate(widths):
        x = ACTIVATIONS[activation][0](nn.Dense(width, name=f"dense_{depth}")(x))
    return x


class EncoderBody(nn.Module):
    """Everything before the layer that gives the codes."""

    architecture: Architecture

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        shape = self.architecture
        if shape.channels:
            rows = x.shape[:-1]
            x = x.reshape(-1, *shape.image_shape(0))
            for depth, channels in enumerate(shape.channels):
                x = nn.Conv(channels, (4, 4), strides=2, name=f"conv_{depth}")(x)
                x = ACTIVATIONS[shape.activation][0](x)
            x = x.reshape(*rows, -1)
        return _dense_layers(x, shape.encoder, shape.activation)


class DecoderBody(nn.Module):
    """A plain chain from codes to features, whose last layer has no bias and no activation."""

    architecture: Architecture

    @nn.compact
    def __call__(self, z: jax.Array) -> jax.Array:
        shape = self.architecture
        if not shape.channels:
            hidden = _dense_layers(z, shape.decoder, shape.activation)
            return nn.Dense(shape.input_dim, use_bias=False, name="output")(hidden)
        halvings = len(shape.channels)
        smallest = shape.image_shape(halvings)
        x = _dense_layers(z, (*shape.decoder, math.prod(smallest)), shape.activation).reshape(-1, *smallest)
        for depth in range(halvings - 1):
            x = _double(x, shape.image_shape(halvings - 1 - depth), name=f"conv_{depth}", use_bias=True)
            x = ACTIVATIONS[shape.activation][0](x)
        return _double(x, shape.image_shape(0), name="output", use_bias=False).reshape(*z.shape[:-1], -1)


def _double(x: jax.Array, shape: tuple[int, int, int], *, name: str, use_bias: bool) -> jax.Array:
    """Sub-pixel convolution. Moving and cropping pixels stretches nothing, so only the kernel counts in K."""
    rows, height, width, _ = x.shape
    x = nn.Conv(4 * shape[2], (3, 3), use_bias=use_bias, name=name)(x)
    x = x.reshape(rows, height, width, 2, 2, -1).transpose(0, 1, 3, 2, 4, 5)
    return x.reshape(rows, 2 * height, 2 * width, -1)[:, : shape[0], : shape[1]]


def decoder_kernels(body: dict) -> list:
    """The kernels of a `DecoderBody`, from its parameters, in the order of use."""
    names = [f"{kind}_{depth}" for kind in ("dense", "conv") for depth in range(len(body))]
    return [body[name]["kernel"] for name in (*names, "output") if name in body]
