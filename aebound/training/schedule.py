"""How long, how fast and how strictly one run trains."""

import math
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Schedule:
    """
    Attributes:
        steps: The most optimiser steps, shared equally between a method's stages.
        steps_per_check: Steps between two looks at the validation rows, and between calls of the hooks.
        anneal: Warm the learning rate up, then lower it to 0. Otherwise it is constant.
        noise: Denoising, as a share of a typical principal component's deviation.
        patience: Stop a stage after this many checks with no gain of `min_gain` (a share of the error).
        keep_best: Return the weights that did best on the validation rows, not the last.
        betas: Adam's β₁ and β₂.
    """

    steps: int
    batch_size: int
    learning_rate: float
    steps_per_check: int
    anneal: bool = True
    weight_decay: float = 0.0
    noise: float = 0.0
    patience: int | None = None
    min_gain: float = 0.0
    keep_best: bool = True
    betas: tuple[float, float] = (0.9, 0.99)

    def lasting(self, steps: int) -> Schedule:
        """The same schedule, stretched to another length with as many checks."""
        return replace(
            self, steps=steps, steps_per_check=math.ceil(steps * self.steps_per_check / self.steps)
        )

    def rates(self, positions: np.ndarray, length: int) -> np.ndarray:
        """The learning rate at these steps of a stage that has `length` of them."""
        warming = (positions + 1) / min(100, 1 + length / 10)
        cooling = (1 - positions / length) / 0.8
        share = np.clip(np.minimum(warming, cooling), 0, 1) if self.anneal else np.ones(len(positions))
        return (self.learning_rate * share).astype(np.float32)
