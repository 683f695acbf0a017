"""One piece of work, done by aebound and by a peer in turns."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

HEADING = "| work | aebound | peer | ratio | aebound's result | the peer's |\n|---|---|---|---|---|---|"


class Race(NamedTuple):
    """Each side may return a few words on what it found, or a function that finds them off the clock."""

    name: str
    ours: Callable
    peer: Callable

    def run(self, repeats: int) -> dict:
        turns = [(timed(self.ours), timed(self.peer)) for _ in range(repeats)]
        result = {}
        for side, own in zip(("ours", "peer"), zip(*turns, strict=True), strict=True):
            result[side] = [seconds for seconds, _ in own]
            result[f"{side}_found"] = [found() if callable(found) else found for _, found in own if found]
        return result

    def row(self, result: dict) -> str:
        ratios = np.divide(result["peer"], result["ours"])
        cells = [
            self.name,
            *(f"{np.median(result[side]):.3g} s" for side in ("ours", "peer")),
            f"{np.median(ratios):.1f}× ({ratios.min():.1f} to {ratios.max():.1f})",
            *("; ".join(dict.fromkeys(result[key])) for key in ("ours_found", "peer_found")),
        ]
        return f"| {' | '.join(cells)} |"


def timed(function: Callable) -> tuple:
    started = time.perf_counter()
    found = function()
    return time.perf_counter() - started, found
