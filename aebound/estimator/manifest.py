"""`model.json`: the sizes that a folder holds, and the named parts that describe each.

The format grows by new parts, never by new fields in the existing ones. A reader skips the parts that it
does not know, unless a model's `needs` says that the model would give wrong results without them.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aebound._util.files import signed_json
from aebound._util.wording import listing
from aebound.errors import InputError

FORMAT_VERSION = 2
MODEL_FILE = "model.json"
_FORMAT = "aebound-model"


@dataclass
class Manifest:
    """
    Attributes:
        latent_dim: The size of the default model.
        parts: The parts that all sizes share.
        models: For each size, its ``weights_sha256``, its ``needs`` and its own ``parts``.
        version: The format that the folder was written in.
        ordered: The sizes whose models can be narrowed.
    """

    latent_dim: int
    parts: dict[str, Any]
    models: dict[int, dict[str, Any]]
    version: int = FORMAT_VERSION
    ordered: list[int] = field(init=False)

    def __post_init__(self) -> None:
        if self.latent_dim not in self.models:
            raise ValueError(f"the default size, {self.latent_dim!r}, is not among the models")
        self.ordered = [size for size, model in self.models.items() if model["parts"]["training"]["ordered"]]

    @classmethod
    def from_json(cls, text: bytes) -> Manifest:
        content = json.loads(text)
        if not isinstance(content, dict) or content.get("format") != _FORMAT:
            raise InputError(f"Its {MODEL_FILE} is not an aebound model.")
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"The model has format {version}, from a newer aebound; this one reads formats up to "
                f"{FORMAT_VERSION}. Upgrade aebound."
            )
        if version == 1:
            content = _from_format_1(content)
        models = {int(size): model for size, model in content["models"].items()}
        return cls(content["latent_dim"], content["parts"], models, version)

    def to_json(self) -> str:
        content = {
            "format": _FORMAT,
            "format_version": FORMAT_VERSION,
            "latent_dim": self.latent_dim,
            "parts": self.parts,
            "models": dict(sorted(self.models.items())),
        }
        # Arguments may be NumPy numbers, as a grid search passes them.
        return signed_json(json.loads(json.dumps(content, default=lambda value: np.asarray(value).tolist())))

    def parts_of(self, size: int, known: Collection[str]) -> dict[str, Any]:
        """The shared parts and this size's own, for a reader that understands the `known` ones."""
        model = self.models[size]
        if unknown := [name for name in model["needs"] if name not in known]:
            raise InputError(f"The model needs {listing(unknown)}, from a newer aebound. Upgrade aebound.")
        return {**self.parts, **model["parts"]}

    def array_name(self, stored: str) -> str:
        """An array's name starts with that of its part. Format 1 left it out for the network's."""
        bare = self.version == 1 and not stored.startswith(("scaling/", "data/"))
        return f"network/{stored}" if bare else stored

    def size_for(self, width: int) -> int | None:
        """The saved size whose model writes and reads codes of this width, if any does."""
        if width in self.models:
            return width
        wider = [size for size in self.ordered if size > width]
        return self.latent_dim if self.latent_dim in wider else min(wider, default=None)

    def widths(self) -> str:
        """All that `size_for` accepts, in words."""
        reach = max(self.ordered, default=0)
        above = [str(size) for size in sorted(self.models) if size > reach]
        *others, last = [f"up to {reach}", *above] if reach else above
        if others:
            return f"{', '.join(others)} or {last}"
        return last if reach else f"exactly {last}"


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    network = old["architecture"]
    shared = {
        "scaling": {"kind": old["scale"]},
        "data": {**old["data"], "feature_shape": network["feature_shape"]},
    }
    training = {name: old[name] for name in ("parameters", "method", "ordered", "distance_scale", "notes")}
    own = {"network": network, "training": training}
    model = {"weights_sha256": old["weights_sha256"], "needs": [*shared, *own], "parts": own}
    return {"latent_dim": network["latent_dim"], "parts": shared, "models": {network["latent_dim"]: model}}
