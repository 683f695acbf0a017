"""The latent sizes that a user asks for."""

from collections.abc import Iterable

from aebound._util.arguments import require_count
from aebound.errors import InputError

_LARGEST_OVERCOMPLETE = 4096


def sorted_sizes(latent_dims: Iterable[int]) -> list[int]:
    """The distinct sizes, ascending."""
    sizes = list(latent_dims) if isinstance(latent_dims, Iterable) else [latent_dims]
    if not sizes:
        raise InputError("latent_dims is empty: list the sizes to choose from.")
    for size in sizes:
        require_count("A latent size", size)
    return sorted(set(map(int, sizes)))


def require_trainable(size: int, features: int) -> None:
    if size > max(_LARGEST_OVERCOMPLETE, features):
        raise InputError(
            f"--latent {size} is far more than the data's {features:,} columns. Give fewer units."
        )
