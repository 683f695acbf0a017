import threading
from dataclasses import replace
from functools import partial

import pytest

from aebound.methods.vanilla import Vanilla
from aebound.training import train_together
from tests.training.problem import SCHEDULE, fit, same, start

SHAPE = start().architecture
ENDLESS = replace(SCHEDULE, steps=10**9)


def seeded(seed, hook, schedule=SCHEDULE):
    return fit(Vanilla(), schedule, seed=seed, hooks=[hook])


def test_runs_together_equal_runs_in_turn():
    together = train_together([partial(seeded, seed) for seed in range(4)], SHAPE)
    assert all(same(trained, fit(Vanilla(), seed=seed)) for seed, trained in enumerate(together))


def test_small_runs_overlap_and_large_ones_do_not():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(train_together([lambda hook: meeting.wait()] * 2, SHAPE)) == [0, 1]
    large = replace(SHAPE, decoder=(2048, 2048))
    assert train_together([lambda hook: threading.get_ident()] * 2, large) == [threading.get_ident()] * 2


def test_progress_rises_to_the_end_in_the_callers_thread():
    seen = []
    runs = [partial(seeded, seed) for seed in range(3)]
    train_together(runs, SHAPE, lambda share: seen.append((share, threading.get_ident())))
    shares, threads = zip(*seen, strict=True)
    assert list(shares) == sorted(shares) and shares[-1] == 1
    assert set(threads) == {threading.get_ident()}


def test_a_failure_stops_the_other_runs():
    with pytest.raises(ZeroDivisionError):
        train_together([partial(seeded, 0, schedule=ENDLESS), lambda hook: 1 / 0], SHAPE)


def test_an_interruption_stops_every_run():
    def interrupt(share):
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        train_together([partial(seeded, seed, schedule=ENDLESS) for seed in range(2)], SHAPE, interrupt)
    assert threading.active_count() == before
