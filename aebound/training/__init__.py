"""The training loop, and the plans that feed it."""

from aebound.training.cluster import join_hosts
from aebound.training.devices import Devices
from aebound.training.loop import Check, Hook, Trained, train
from aebound.training.plan import Above, plan_architecture, plan_rung, plan_schedules
from aebound.training.schedule import Schedule
from aebound.training.source import RowSource, Source, StreamSource
from aebound.training.together import train_together

__all__ = [
    "Above",
    "Check",
    "Devices",
    "Hook",
    "RowSource",
    "Schedule",
    "Source",
    "StreamSource",
    "Trained",
    "join_hosts",
    "plan_architecture",
    "plan_rung",
    "plan_schedules",
    "train",
    "train_together",
]
