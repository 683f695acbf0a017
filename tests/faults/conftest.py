import math

import pytest

from aebound.training import checkpoints
from tests.cli.conftest import cli

__all__ = ["cli"]


@pytest.fixture(autouse=True)
def not_yet_warned(monkeypatch):
    monkeypatch.setattr(checkpoints, "_warned_at", -math.inf)
