import subprocess
import sys

import numpy as np
import pytest

from aebound import InputError, OverfitMonitor
from experiments.own.monitor import first_alarm
from experiments.own.simulated_curves import KINDS, curves

RISING = "validation rising"
EPOCHS = np.arange(1, 61)
TRAINING = 6.8 + 60 * np.exp(-EPOCHS / 8)
VALIDATION = 25 + 60 * np.exp(-EPOCHS / 3) + EPOCHS / 3
BEST = int(VALIDATION.argmin()) + 1


def watched(training, validation, monitor=None, **options):
    monitor = monitor or OverfitMonitor()
    for loss, error in zip(training, validation, strict=True):
        monitor.update(loss, validation_error=error, **options)
    return monitor


def test_a_lasting_rise_has_its_own_status_and_names_the_best_epoch():
    monitor = watched(TRAINING, VALIDATION)
    alarm, last = monitor.first_alarm, monitor.history[-1]
    assert BEST < alarm.epoch <= 2.5 * BEST and alarm.best_epoch == monitor.best_epoch == BEST
    assert [v.status for v in monitor.history] == [
        RISING if epoch >= alarm.epoch else "no evidence" for epoch in EPOCHS
    ]
    assert f"least at epoch {BEST}" in str(last) and "floor" not in str(last) and "summed" not in str(last)
    assert last.validation_error == VALIDATION[-1]


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (1, -30), (1, -5000), (1, 5000)])
def test_the_units_and_the_offset_of_a_loss_hardly_matter(factor, offset):
    moved = first_alarm(factor * TRAINING + offset, factor * VALIDATION + offset)
    assert moved == pytest.approx(first_alarm(TRAINING, VALIDATION), abs=2)


@pytest.mark.parametrize("kind", KINDS)
def test_noise_spikes_and_restarts_raise_no_alarm_and_hide_no_rise(kind):
    rng = np.random.default_rng(0)
    assert [first_alarm(*curves(kind, count, rng)) for count in (20, 50, 50, 120)] == [None] * 4
    assert first_alarm(*curves(kind, 100, rng, rise=1.5)) > 30


def test_a_constant_error_a_slight_creep_and_divergence_are_not_overfitting():
    assert first_alarm(TRAINING, np.ones(60)) is None
    assert first_alarm(TRAINING, 25 + 60 * np.exp(-EPOCHS / 3) + EPOCHS / 300) is None
    assert first_alarm(0.9 * VALIDATION, VALIDATION) is None


def test_a_second_descent_takes_the_alarm_back():
    monitor = watched(TRAINING, VALIDATION)
    watched([5] * 3, [40, 35, 20], monitor)
    assert [v.status for v in monitor.history[-3:]] == [RISING, RISING, "no evidence"]
    assert monitor.first_alarm is None


def test_a_restored_checkpoint_is_judged_as_of_its_own_epoch():
    monitor = watched(TRAINING, VALIDATION)
    assert monitor.update(20, validation_error=VALIDATION[BEST + 3], epoch=BEST + 3).status == "no evidence"
    assert monitor.first_alarm.status == RISING


@pytest.mark.parametrize("stale", [False, True])
def test_validation_may_be_rarer_than_updates(stale):
    monitor = OverfitMonitor()
    assert "needs validation_error" in str(monitor.update(99.0))
    for loss, error in zip(TRAINING, VALIDATION, strict=True):
        for step in range(10):
            monitor.update(loss, validation_error=error if stale or step == 0 else None)
    assert monitor.first_alarm.epoch == 10 * first_alarm(TRAINING, VALIDATION) - 8
    assert monitor.history[-1].status == RISING and f"epoch {10 * BEST - 8}." in str(monitor.history[-1])


def test_a_long_run_is_judged_as_a_short_one_is():
    long = (np.interp(np.linspace(1, 60, 3000), EPOCHS, curve) for curve in (TRAINING, VALIDATION))
    assert first_alarm(*long) / 50 == pytest.approx(first_alarm(TRAINING, VALIDATION), rel=0.2)


def test_a_floor_s_alarm_comes_first_and_the_decoder_is_optional():
    def with_floor(**options):
        known = {"entropy": 40.0, "input_dim": 20, "latent_dim": 2, "latent_range": (0, 1)}
        return watched(TRAINING, VALIDATION, OverfitMonitor(**known, reduction="sum"), **options).history[-1]

    assert with_floor().status == with_floor(lipschitz=1e9).status == RISING
    proved = with_floor(lipschitz=1000.0)
    assert (proved.status, proved.rising) == ("overfit", True)


def test_bad_updates_are_named_and_leave_no_trace():
    monitor = OverfitMonitor()
    for error in (np.nan, np.inf, -np.inf):
        with pytest.raises(InputError, match="validation_error must be a finite number, not"):
            monitor.update(1.0, validation_error=error)
    with pytest.raises(InputError, match="A floor needs"):
        monitor.update(1.0, lipschitz=2.0)
    assert monitor.history == [] and monitor.best_epoch is None


@pytest.mark.torch
def test_pytorch_scalars_keep_their_gradients():
    torch = pytest.importorskip("torch")
    loss = torch.ones((), requires_grad=True) * 2
    verdict = OverfitMonitor().update(loss, validation_error=(loss * 2).bfloat16()[None])
    loss.backward()
    assert (verdict.train_error, verdict.validation_error) == (2, 4)


EVERY_MODE = """
import sys, numpy as np, aebound
x = np.random.default_rng(0).random((200, 6))
aebound.OverfitMonitor().update(1.0, validation_error=2.0)
decoder = dict(kernels=[np.ones((6, 1)) / 9], activations=[None], layout="torch", codes=x[:, :1])
for known in (
    dict(entropy=-1.0, input_dim=6), dict(noise=0.1, input_dim=6), dict(held_out=x, entropy=-1.0, noise=0.1),
    *(dict(x=x, assume=model) for model in ("gaussian", "local-gaussian", "neighbour")),
):
    monitor = aebound.OverfitMonitor(latent_dim=1, reduction="sum", latent_range=(0, 1), **known)
    assert monitor.update(0.5, validation_error=0.6, **decoder).floor.value > 0
assert not {"jax", "jaxlib", "torch"} & set(sys.modules)
"""


def test_no_mode_imports_jax_so_none_can_start_a_backend():
    subprocess.run([sys.executable, "-c", EVERY_MODE], check=True)
