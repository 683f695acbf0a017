"""The search for the smallest latent size that meets a target."""

from aebound.jobs import find_floors, floors_for_entropy, train_autoencoder
from aebound.search.size import find_latent_size

__all__ = ["find_floors", "find_latent_size", "floors_for_entropy", "train_autoencoder"]
