"""An entropy describes the data as it is given, so it decides the scaling."""

from aebound.data import Dataset
from aebound.data.scale.choice import ScaleChoice
from aebound.errors import InputError


def settle_units(
    data: Dataset, scale: str | None, entropy: float | None, *, network: str = "dense", fixed_units: bool
) -> tuple[ScaleChoice, float | None]:
    """The scaling to use, and the entropy that holds under it: the user's, or a built-in distribution's."""
    if entropy is None:
        choice = ScaleChoice.of(data, scale, network=network, fixed_units=fixed_units)
        return choice, data.entropy if choice.kind == "none" and choice.otherwise is None else None
    if scale not in (None, "none"):
        raise InputError(
            f"--entropy describes the data as it is given, so it cannot go with --scale {scale}."
        )
    return ScaleChoice("none", "the entropy describes the data as it is given"), entropy
