"""Flax networks, each with an enforced latent box and a decoder that certifies its own Lipschitz constant."""

from aebound.models.architecture import NETWORKS, Architecture, sigmoid_architecture
from aebound.models.bottleneck import OrderedBottleneck, keep_first
from aebound.models.model import Model
from aebound.models.networks import ResidualAutoencoder, SigmoidAutoencoder, build_network, freeze_units
from aebound.models.proportions import in_proportion
from aebound.models.start import initial_model

__all__ = [
    "NETWORKS",
    "Architecture",
    "Model",
    "OrderedBottleneck",
    "ResidualAutoencoder",
    "SigmoidAutoencoder",
    "build_network",
    "freeze_units",
    "in_proportion",
    "initial_model",
    "keep_first",
    "sigmoid_architecture",
]
