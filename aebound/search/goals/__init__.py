"""Each kind of target, as the search sees it. `Goal` is the interface."""

from aebound.search.goals.base import Answer, Goal

__all__ = ["Answer", "Goal"]
