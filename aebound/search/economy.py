"""How long the runs of a search are, and where a costly one saves work."""

import math
from dataclasses import replace

from aebound.models import Architecture
from aebound.training import Schedule, plan_schedules

# A search makes several runs that build on each other, so each is half the plan, and at most this.
_MOST_STEPS = 2500
# A check of a large validation set costs as much as ten steps.
_CHECKS_WHEN_CAPPED = 8
# Work is in multiply-adds of the forward pass. A core takes about three seconds to train through this much.
_CHEAP_WORK = 10**11
_WORK_OF_COMPILING = 2 * 10**10
# Sizes up to this many times the one that it was narrowed for fit in a network.
_ROOM = 1.3


def search_schedules(architecture: Architecture, rows: int, effort: float) -> list[Schedule]:
    schedules = []
    for plan in plan_schedules(architecture, rows):
        half = plan.steps / 2
        if half > _MOST_STEPS:
            plan = replace(
                plan,
                # Decay acts through its sum over the steps.
                weight_decay=plan.weight_decay * half / _MOST_STEPS,
                steps_per_check=math.ceil(plan.steps / _CHECKS_WHEN_CAPPED),
            )
        schedules.append(plan.lasting(math.ceil(effort * min(half, _MOST_STEPS))))
    return schedules


def brief(schedule: Schedule, architecture: Architecture, effort: float) -> Schedule:
    """For a run that need not go far: as it is if that is cheap, and down to half as long if not."""
    share = min(1, max(0.5, effort * _CHEAP_WORK / _work(schedule, architecture)))
    return schedule.lasting(math.ceil(share * schedule.steps))


def tuning_width(schedule: Schedule, architecture: Architecture, size: int) -> int:
    """The units to keep while fine-tuning. Masked ones cost as much as open ones; a new width compiles."""
    narrow = replace(architecture, latent_dim=min(architecture.latent_dim, math.ceil(_ROOM * size) + 2))
    saved = _work(schedule, architecture) - _work(schedule, narrow)
    return (narrow if saved > _WORK_OF_COMPILING else architecture).latent_dim


def _work(schedule: Schedule, architecture: Architecture) -> int:
    return schedule.steps * schedule.batch_size * architecture.multiply_adds
