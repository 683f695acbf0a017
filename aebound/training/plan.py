"""The network and the schedule that suit a data set, so that users need choose neither."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aebound.errors import InputError
from aebound.models import NETWORKS, Architecture, sigmoid_architecture
from aebound.training.rungs import ladder_top, rungs
from aebound.training.schedule import Schedule

_CHECKS = 20
_FEW_ROWS = 10_000
_FEW_COLUMNS = 32
_FEW_UNITS = 8
# A whole ladder is as long as this many single trainings, up to a limit where steps are costly.
_LADDER_TRAININGS = 3
_MOST_LADDER_STEPS = 10_500


def plan_architecture(
    network: str,
    rows: int,
    feature_shape: tuple[int, ...],
    latent_dim: int,
    *,
    effort: float = 1.0,
    constrained: bool = False,
) -> Architecture:
    """`rows` counts the held-out rows too, so that every way to split them gives the same network."""
    features = math.prod(feature_shape)
    if network not in NETWORKS:
        raise InputError(f"There is no network {network!r}. Choose from {', '.join(NETWORKS)}.")
    if network == "sigmoid":
        return sigmoid_architecture(features, latent_dim, constrained=constrained)
    if network == "pca":
        return Architecture("pca", feature_shape, latent_dim, components=latent_dim, constrained=constrained)
    width = 64 if rows < 1000 else 128 if rows < 5000 or features < 100 else 256
    if effort >= 4 and rows >= 5000:
        width *= 2
    encoder: tuple[int, ...] = (width, width)
    decoder = encoder
    if rows >= 20_000 and features >= 2 * width and not constrained:
        # Many wide rows repay a third layer, unless a limit on K has to be shared out among the layers.
        encoder, decoder = (3 * width // 2, width // 2, width // 2), (width,) * 3
    channels: tuple[int, ...] = ()
    if network == "conv":
        if len(feature_shape) not in (2, 3) or min(feature_shape[:2]) < 4:
            raise InputError("--network conv needs images of at least 4 by 4 pixels, with any channels last.")
        channels = (16, 32, 32, 64, 64)[: max(1, round(math.log2(min(feature_shape[:2]) / 4)))]
        encoder = decoder = (width,)
    return Architecture(
        network,
        feature_shape,
        latent_dim,
        encoder=encoder,
        decoder=decoder,
        channels=channels,
        components=max(latent_dim, min(features, rows, max(128, ladder_top(latent_dim)))),
        # A limit on K would pay for SiLU's slope of 1.1 in every layer.
        activation="relu" if constrained else "silu",
        constrained=constrained,
    )


def plan_schedules(architecture: Architecture, rows: int) -> list[Schedule]:
    """One schedule or, where rows are few and runs are cheap, two for the validation rows to choose from.

    Noisy data wants the strong regularisation of the first; a clean manifold wants the weak of the second.
    """
    batch_size = min(rows, int(np.clip(2 ** round(math.log2(rows / 16)), 64, 256)))
    # With few columns a step costs next to nothing, and unfolding a curved set takes many.
    least_steps = 3000 if architecture.input_dim <= _FEW_COLUMNS else 800
    steps = math.ceil(np.clip(50 * math.sqrt(rows), least_steps, 12_000))
    if architecture.input_dim > 10 * rows:
        # So few rows are memorised at once, and every step is costly.
        steps = math.ceil(steps / 4)
    schedule = Schedule(
        steps=steps,
        batch_size=batch_size,
        learning_rate=0.02
        * math.sqrt(256 / max((256, *architecture.decoder)))
        / max(2, len(architecture.decoder)),
        steps_per_check=math.ceil(steps / _CHECKS),
        patience=_CHECKS // 2,
    )
    if architecture.network == "sigmoid" or architecture.constrained:
        # The first needs large weights, and the second is regularised by its limit.
        return [schedule]
    decay = min(1, 1200 / rows) ** 0.8
    if rows >= _FEW_ROWS:
        return [replace(schedule, weight_decay=decay)]
    return [replace(schedule, weight_decay=decay, noise=0.2), replace(schedule, weight_decay=decay / 10)]


class Above(NamedTuple):
    """What the held-out rows showed on the rung above, or for PCA at the top.

    Attributes:
        lost: The share of their variance that was left.
        residual: Its deviation in each direction outside the code, in the units of `Schedule.noise`.
        gain: PCA's error as a multiple of the network's.
    """

    lost: float = 0.0
    residual: float = 0.0
    gain: float = 1.0


def plan_rung(architecture: Architecture, rows: int, widest: int, above: Above) -> Schedule:
    """The run that takes a ladder to the architecture's size, on data whose largest rung is `widest`."""

    def weight(size: int) -> float:
        # The last unit has the most to fold into it.
        return max(1, math.sqrt(2 / size))

    alone = plan_schedules(architecture, rows)[-1]
    total = _LADDER_TRAININGS * alone.steps
    if architecture.input_dim > _FEW_COLUMNS:
        # A size between rungs is trained to settle the answer, and there are few, so it is held less tightly.
        between = architecture.latent_dim not in rungs(architecture.latent_dim, widest)
        total = min(total, _MOST_LADDER_STEPS * (1 + between))
    share = weight(architecture.latent_dim) / sum(map(weight, rungs(1, widest)))
    # Far below PCA's error, what is left is the optimiser's imprecision, which only a longer run removes.
    steps = min(alone.steps, math.ceil(share * total * max(1, above.gain / 5)))
    # Less momentum suits short runs.
    rung = replace(alone, steps=steps, steps_per_check=math.ceil(steps / 4), betas=(0.8, 0.99))
    if architecture.constrained:
        return rung
    # What the rung above could not explain is what few rows would be overfitted on. Where that is most of
    # the variance, the network is short of room instead, and strong decay would take more away.
    decay = 0.6 * math.sqrt(min(above.lost / 0.1, 0.1 / max(0.1, above.lost)))
    noise = above.residual * min(1, 3000 / rows) ** 2 if rows < _FEW_ROWS else 0.0
    if architecture.latent_dim <= _FEW_UNITS:
        # A strongly curved set has to fold into few units, and more noise finds better folds.
        noise *= min(2, max(1, above.gain / 2.5))
    return replace(rung, weight_decay=decay * min(1, 25 * widest / rows), noise=noise)
