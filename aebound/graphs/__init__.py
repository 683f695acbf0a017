"""Neighbours, geodesics and diffusion on a cloud of points. Only geodesics load JAX."""

from aebound.lazy import lazy_exports

_HOMES = {
    "DiffusionMap": "diffusion",
    "Geodesics": "geodesic_table",
    "NeighbourGraph": "graph",
    "as_points": "neighbours",
    "diffusion_map": "diffusion",
    "geodesics": "geodesic_table",
    "nearest_neighbours": "neighbours",
    "neighbour_graph": "graph",
    "phate": "phate_embedding",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
