"""`model.json`: the sizes that a folder holds, and the named parts that describe each.

The format grows by new parts, never by new fields in the existing ones. A reader skips the parts that it
does not know, unless a model's `needs` says that the model would give wrong results without them.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from aebound._util.files import plain_number, signed_json
from aebound._util.wording import listing
from aebound.errors import InputError
from aebound.models.architecture import Architecture

FORMAT_VERSION = 2
MODEL_FILE = "model.json"
_FORMAT = "aebound-model"


@dataclass(frozen=True)
class Training:
    """How a model came to be.

    Attributes:
        parameters: The estimator's arguments when it was fitted.
        method: The method's name and all its options. A record only: using a model needs no method.
        ordered: Whether the model can be narrowed.
    """

    parameters: dict[str, Any]
    method: dict[str, Any]
    ordered: bool
    distance_scale: float | None
    notes: tuple[str, ...]


class Scale(msgspec.Struct):
    kind: str


class Counts(msgspec.Struct):
    depth: Annotated[float, msgspec.Meta(gt=0)]


class Data(msgspec.Struct):
    feature_shape: tuple[int, ...]
    reading: dict[str, Any]
    ignored: tuple[str, ...]
    columns: tuple[str, ...] | None


class Calibrated(msgspec.Struct):
    """A `Calibration`, but for its errors."""

    together: Annotated[float, msgspec.Meta(ge=1)]
    serial: bool
    drifts: bool
    trained_on: str | None


class Parts(msgspec.Struct):
    """The parts that this release knows. `rounding`, `orientation` and `gaps` matter only by being there."""

    scaling: Scale
    data: Data
    network: Architecture
    training: Training
    calibration: Calibrated | None = None
    counts: Counts | None = None
    rounding: dict[str, Any] | None = None
    orientation: dict[str, Any] | None = None
    gaps: dict[str, Any] | None = None
    search_codes: dict[str, Any] | None = None
    custom_network: dict[str, int] | None = None


class Entry(msgspec.Struct):
    """One size. It cannot be used without the parts that it `needs`."""

    weights_sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]
    needs: list[str]
    parts: dict[str, Any]


class Manifest(msgspec.Struct):
    """`latent_dim` is the size of the default model, and `parts` are those that all sizes share."""

    latent_dim: int
    parts: dict[str, Any]
    models: dict[int, Entry]
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        if self.latent_dim not in self.models:
            raise ValueError(f"the default size, {self.latent_dim!r}, is not among the models")

    @classmethod
    def from_json(cls, text: bytes) -> Manifest:
        content = msgspec.json.decode(text)
        if not isinstance(content, dict) or content.get("format") != _FORMAT:
            raise InputError(f"Its {MODEL_FILE} is not an aebound model.")
        if (version := msgspec.convert(content["format_version"], int)) > FORMAT_VERSION:
            raise InputError(
                f"The model has format {version}, from a newer aebound; this one reads formats up to "
                f"{FORMAT_VERSION}. Upgrade aebound."
            )
        return msgspec.convert(
            content | _from_format_1(content) if version == 1 else content, cls, str_keys=True
        )

    def to_json(self) -> str:
        # Arguments may be NumPy numbers, as a grid search passes them.
        content = msgspec.to_builtins(self, str_keys=True, enc_hook=plain_number)
        return signed_json({"format": _FORMAT, "format_version": self.format_version, **content})

    def parts_of(self, size: int) -> Parts:
        """The shared parts and this size's own."""
        entry = self.models[size]
        if unknown := [name for name in entry.needs if name not in Parts.__struct_fields__]:
            raise InputError(f"The model needs {listing(unknown)}, from a newer aebound. Upgrade aebound.")
        return msgspec.convert(self.parts | entry.parts, Parts)

    @property
    def ordered(self) -> list[int]:
        """The sizes whose models can be narrowed."""
        return [size for size, entry in self.models.items() if entry.parts["training"]["ordered"]]

    def array_name(self, stored: str) -> str:
        """An array's name starts with that of its part. Format 1 left it out for the network's."""
        bare = self.format_version == 1 and not stored.startswith(("scaling/", "data/"))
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
    size = network["latent_dim"]
    return {"latent_dim": size, "parts": shared, "models": {str(size): model}}
