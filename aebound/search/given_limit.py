"""Floors for a user's network. They rest on the K that the user gives, which nothing proves or enforces."""

from collections.abc import Mapping

from aebound._util.spelling import option
from aebound.floors.policy import Reached, standing
from aebound.floors.results import Floor
from aebound.floors.sample_floors import SampleFloors


def given_floors(
    floors: SampleFloors, errors: Mapping[int, float], lipschitz: float | None
) -> tuple[dict[int, Floor], list[str]]:
    """The floor of each size, from its least held-out error. With no K, or a refuted one, there are none."""
    if lipschitz is None or not errors:
        return {}, []
    found = floors.floors(list(errors), lipschitz)
    # No margin for luck, since nothing vouches for this K.
    reached = [Reached(size, lipschitz, error) for size, error in errors.items()]
    for each, floor_set in zip(reached, found, strict=True):
        if (floor := floor_set.sound) and each.refutes(floor):
            premise = option("lipschitz", lipschitz)
            if floor.kind == "proved":
                premise += f", or the {option('entropy')} or {option('noise')} that was given"
            return {}, [
                f"The floors are withdrawn: at size {each.latent_dim}, held-out rows reached an error of "
                f"{each.error:.4g}, under the floor of {floor.value:.4g}. That refutes {premise}."
            ]
    kept, notes = standing(found, reached)
    return {size: each.best for size, each in zip(errors, kept, strict=True)}, notes
