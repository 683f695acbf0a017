"""The shape of a network: everything that is fixed when it is compiled."""

import math
from dataclasses import dataclass
from itertools import pairwise

from aebound.data.read.objects.tensors import channels_first

NETWORKS = ("dense", "conv", "sigmoid", "pca")
# What reports and saved models call a user's own network.
CUSTOM = "custom"


@dataclass(frozen=True)
class Architecture:
    """
    Attributes:
        network: One of `NETWORKS`, or `CUSTOM`.
        feature_shape: The shape of one row; `conv` needs (height, width) or (height, width, channels).
        encoder, decoder: Hidden dense widths, in the order that data passes through them.
        channels: For `conv`, the channels after each halving of the image. The decoder mirrors them.
        components: How many principal components the encoder reads, at least `latent_dim`.
        constrained: Whether the decoder is held to the Lipschitz constant stored with its weights.
        metric: For codes that an index searches, the metric whose neighbours they keep.
    """

    network: str
    feature_shape: tuple[int, ...]
    latent_dim: int
    encoder: tuple[int, ...] = ()
    decoder: tuple[int, ...] = ()
    channels: tuple[int, ...] = ()
    components: int = 0
    activation: str = "silu"
    constrained: bool = False
    metric: str | None = None

    @property
    def input_dim(self) -> int:
        return math.prod(self.feature_shape)

    @property
    def multiply_adds(self) -> int:
        """About what one row costs, through the encoder and the decoder."""
        images = [self.image_shape(halvings) for halvings in range(len(self.channels) + 1) if self.channels]
        # A 4 × 4 kernel on the way in, and four of 3 × 3 on the way out.
        convolutions = sum((16 + 36) * larger[2] * math.prod(smaller) for larger, smaller in pairwise(images))
        ends = math.prod(images[-1]) if images else self.input_dim
        chain = (
            ends if images else self.components or ends,
            *self.encoder,
            self.latent_dim,
            *self.decoder,
            ends,
        )
        skips = (self.components + self.input_dim) * self.latent_dim if self.components else 0
        return convolutions + skips + sum(map(math.prod, pairwise(chain)))

    def image_shape(self, halvings: int) -> tuple[int, int, int]:
        """The height, width and channels of an image after some of the encoder's convolutions."""
        shape = self.feature_shape
        height, width, *colours = (*shape[1:], shape[0]) if channels_first(shape) else shape
        channels = (math.prod(colours), *self.channels)[halvings]
        return -(-height // 2**halvings), -(-width // 2**halvings), channels


def sigmoid_architecture(input_dim: int, latent_dim: int, *, constrained: bool = False) -> Architecture:
    """The lower-bound paper's network: one hidden layer a side, halfway between the two sizes."""
    step = (input_dim - latent_dim) // 2
    return Architecture(
        "sigmoid",
        (input_dim,),
        latent_dim,
        encoder=(input_dim - step,),
        decoder=(latent_dim + step,),
        activation="sigmoid",
        constrained=constrained,
    )
