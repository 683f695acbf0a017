"""Algorithm 1 of Venkatasubramanian et al. (2025): skip the sizes that a floor rules out, train the rest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aebound._util.arguments import require_positive
from aebound.data import Dataset, read_data
from aebound.errors import InputError
from aebound.floors.policy import ruling_out
from aebound.floors.proved import EntropyFloors
from aebound.floors.results import Floor, FloorSet
from aebound.floors.sample_floors import SampleFloors
from aebound.jobs.request import sorted_sizes
from aebound.methods import make_method
from aebound.training.fit import FitOptions, fit_model

# A latent size to a trained model, of any framework, and its validation error summed over features.
TrainFn = Callable[[int], tuple[Any, float]]

FLOORS = ("sound", "sharp", "paper", "paper-approx")


@dataclass(frozen=True)
class Trial:
    """One size. `validation_error` is None if it was not trained: ruled out, or past the answer."""

    latent_dim: int
    floor: float
    floor_kind: str | None
    skipped: bool
    validation_error: float | None = None


@dataclass(frozen=True)
class AlgorithmOneResult:
    """`latent_dim` and `model` are None if no size met the target. The floors are for `lipschitz`."""

    latent_dim: int | None
    model: Any
    lipschitz: float
    trials: tuple[Trial, ...]

    @property
    def skipped(self) -> list[int]:
        return [trial.latent_dim for trial in self.trials if trial.skipped]


def algorithm_one(
    x: Any,
    latent_dims: Iterable[int],
    *,
    max_error: float,
    lipschitz: float,
    validation: Any = None,
    entropy: float | None = None,
    floor: str = "sound",
    train_fn: TrainFn | None = None,
    seed: int = 0,
) -> AlgorithmOneResult:
    """The least of `latent_dims` whose validation error is at most `max_error`, training one size at a time.

    Args:
        x: The training rows, taken as they are, unscaled.
        max_error: The target τ: squared error, summed over features.
        lipschitz: K, on the unit box. The default training enforces it.
        validation: Held-out rows for the default training.
        entropy: The known differential entropy of a row, in nats. Every floor but "sound" needs it.
        floor: "sound" (the largest proved or certified floor), "sharp" (G*), "paper" (F*) or
            "paper-approx" (F̂*, the paper's own choice, which is 0 from half the input size on).
        train_fn: Your own training in place of the default. A skipped size is ruled out only for
            decoders that obey K, so unless it enforces K the answer may be larger than it need be.
        seed: For the default training and the certified floors.
    """
    require_positive("max_error", max_error)
    require_positive("lipschitz", lipschitz)
    sizes = sorted_sizes(latent_dims)
    if (validation is None) == (train_fn is None):
        raise InputError(
            "Give validation rows for the default training, or a train_fn of your own; not both."
        )
    data = read_data(x)
    rows = data.values
    floors = _floors(floor, data, sizes, lipschitz, entropy, seed)
    train_fn = train_fn or _enforcing_trainer(rows, read_data(validation).values, lipschitz, seed)

    chosen, model, trials = None, None, []
    for size, floor_set in zip(sizes, floors, strict=True):
        error, skipped = None, ruling_out(floor_set, max_error) is not None
        if chosen is None and not skipped:
            candidate, error = train_fn(size)
            if (error := float(error)) <= max_error:
                chosen, model = size, candidate
        value, kind = (found.value, found.kind) if (found := floor_set.sound) else (0.0, None)
        trials.append(Trial(size, value, kind, skipped, error))
    return AlgorithmOneResult(chosen, model, lipschitz, tuple(trials))


def _floors(
    name: str, data: Dataset, sizes: list[int], lipschitz: float, entropy: float | None, seed: int
) -> list[FloorSet]:
    if name not in FLOORS:
        raise InputError(f"floor must be one of {', '.join(FLOORS)}, not {name!r}.")
    rows = data.values
    sample = SampleFloors(data, entropy=entropy, seed=seed)  # It refuses an entropy that the rows contradict.
    if name == "sound":
        return sample.floors(sizes, lipschitz)
    if entropy is None:
        raise InputError(f'The {name} floor needs the entropy: give it, or use floor="sound".')
    if name != "sharp" and (rows.min() < 0 or rows.max() > 1):
        raise InputError('The paper\'s floors are for data in [0, 1]: use floor="sharp" for these rows.')
    values = EntropyFloors(rows.shape[1], entropy).values(name, sizes, lipschitz)
    return [
        FloorSet(proved=Floor(value, "proved", size, lipschitz, name))
        for size, value in zip(sizes, values.tolist(), strict=True)
    ]


def _enforcing_trainer(rows: np.ndarray, validation: np.ndarray, lipschitz: float, seed: int) -> TrainFn:
    if validation.shape[1] != rows.shape[1]:
        raise InputError(f"The validation rows have {validation.shape[1]} features, not {rows.shape[1]}.")
    rows, validation = rows.astype(np.float32), validation.astype(np.float32)
    options = FitOptions(lipschitz=lipschitz, seed=seed)

    def train_fn(latent_dim: int) -> tuple[Any, float]:
        model = fit_model(rows, validation, rows.shape[1:], latent_dim, make_method("vanilla"), options).model
        return model, float(model.row_errors(validation).mean())

    return train_fn
