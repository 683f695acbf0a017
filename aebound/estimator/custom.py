"""Saving a model whose network, optimiser or method is the user's. Their code is never saved."""

from dataclasses import fields, replace
from typing import Any

import jax
import numpy as np

from aebound.data.gaps import Filler
from aebound.errors import InputError
from aebound.estimator.fitted import Saved
from aebound.estimator.manifest import Parts
from aebound.methods import is_built_in
from aebound.models import Architecture, Model
from aebound.models.architecture import CUSTOM
from aebound.models.custom.modules import Make, Modules
from aebound.models.custom.network import BOX, CustomArchitecture, open_box

_PART = "custom_network"
# The outputs for a few made-up rows tell the same function from another with the same shapes.
_PROBE_NAMES, _PROBE_ROWS = (f"{_PART}/codes", f"{_PART}/rows"), 8
# As a share of the largest output. Other hardware rounds differently, and by more in 16 bits.
_TOLERANCE, _HALF_PRECISION_TOLERANCE = 1e-3, 5e-2
_round_trip = jax.jit(Modules.round_trip, static_argnums=0)


def own_parts(saved: Saved) -> dict[str, Any]:
    """The parts of `model.json` that describe one size, with names in the place of the user's objects."""
    shape, training = saved.model.architecture, saved.training
    parameters = {name: value for name, value in training.parameters.items() if name != "optimizer"}
    if not isinstance(method := parameters.get("method", ""), str):
        options = training.method["options"] if is_built_in(method) else None
        parameters |= {"method": training.method["name"], "method_options": options}
    if not isinstance(shape, CustomArchitecture):
        return {"network": shape, "training": replace(training, parameters=parameters)}
    return {
        "network": Architecture(**{field.name: getattr(shape, field.name) for field in fields(Architecture)}),
        "training": replace(training, parameters=parameters | {"network": CUSTOM}),
        _PART: {"size": shape.modules.size},
    }


def network_arrays(model: Model) -> dict[str, np.ndarray]:
    arrays = _named(model.variables)
    if isinstance(model.architecture, CustomArchitecture):
        arrays.update(zip(_PROBE_NAMES, _probe(model.architecture.modules, model.variables), strict=True))
    return arrays


def taken_model(
    parts: Parts, arrays: dict[str, np.ndarray], make: Make | None, filler: Filler | None
) -> Model | None:
    """The model of a user's network, whose arrays are removed from `arrays`. None for one of ours."""
    if parts.custom_network is None:
        if make is not None:
            raise InputError(
                f"The model has aebound's own {parts.network.network} network: leave out network=."
            )
        return None
    if not callable(make):
        raise InputError(
            "The model holds only the weights of a Flax network, and no command has its code. Open it in "
            "Python, with the function that it was trained with: aebound.load(path, network=make)."
        )
    saved = parts.network
    shape = CustomArchitecture.of(make, parts.custom_network["size"], saved.feature_shape)
    template = {**shape.modules.shapes, BOX: open_box(saved.latent_dim)}
    needed = _named(template)
    stored = {name: arrays.pop(name) for name in list(arrays) if name.startswith("network/")}
    for name in sorted(needed.keys() | stored.keys()):
        was, now = (f"shape {each[name].shape}" if name in each else "no array" for each in (stored, needed))
        if was != now:
            raise _another_function(
                f"for {name.removeprefix('network/')} it makes {now}, and {was} was saved"
            )
    variables = jax.tree.unflatten(jax.tree.structure(template), [stored[name] for name in needed])
    tolerance = _HALF_PRECISION_TOLERANCE if "f16[" in shape.modules.program else _TOLERANCE
    for name, found in zip(_PROBE_NAMES, _probe(shape.modules, variables), strict=True):
        expected = arrays.pop(name)
        reach = np.abs(expected).max(initial=0, where=np.isfinite(expected))
        if not np.allclose(found, expected, rtol=0, atol=tolerance * reach, equal_nan=True):
            raise _another_function("the weights fit, but its modules compute something else with them")
    return Model(replace(shape, latent_dim=saved.latent_dim), variables, filler)


def _another_function(how: str) -> InputError:
    return InputError(f"network= is not the function that the model was trained with: {how}.")


def _named(variables: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path({"network": variables})
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def _probe(modules: Modules, variables: Any) -> tuple[np.ndarray, np.ndarray]:
    # Whole-number arithmetic, so that every machine and release makes the same rows.
    cells = np.arange(_PROBE_ROWS * np.prod(modules.feature_shape), dtype=np.int64) % 65_521
    rows = (cells**3 % 65_521 / 65_521).astype(np.float32).reshape(_PROBE_ROWS, -1)
    return jax.device_get(_round_trip(modules, variables, rows))
