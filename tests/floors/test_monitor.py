from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from aebound import bounds
from aebound.data import read_data
from aebound.errors import InputError
from aebound.floors.monitor import OverfitMonitor

DIM = 20
ROWS = np.random.default_rng(0).random((500, DIM))
VARIANCE = DIM / 12
KERNELS = [np.full((6, 2), 0.1), np.full((DIM, 6), 0.1)]
DECODER = {"kernels": KERNELS, "activations": ["sigmoid", "sigmoid"], "layout": "torch"}


def monitor(*rows, **options):
    known = {} if rows or "held_out" in options else {"entropy": 0.0, "input_dim": DIM}
    return OverfitMonitor(
        *rows, **{"latent_dim": 2, "reduction": "sum", "latent_range": (0, 1)} | known | options
    )


def sharp_floor(lipschitz):
    return float(bounds.sharp_floor(DIM, 2, lipschitz, 0.0))


def test_only_a_training_error_below_the_proved_floor_is_overfit():
    watcher, floor = monitor(), sharp_floor(3.0)
    verdicts = [watcher.update(share * floor, lipschitz=3.0) for share in (2, 1.01, 0.99, 0.5)]

    assert [verdict.status for verdict in verdicts] == ["no evidence"] * 2 + ["overfit"] * 2
    assert watcher.history == verdicts
    assert watcher.first_alarm.epoch == 3
    assert (verdicts[2].floor.kind, verdicts[2].floor.value) == ("proved", pytest.approx(floor, rel=1e-4))
    assert "is below the proved floor" in str(verdicts[2])
    assert "is not below" in str(verdicts[0])


def test_held_out_rows_certify_and_the_training_rows_do_not():
    verdict = monitor(held_out=ROWS).update(0.5, lipschitz=0.1)
    assert (verdict.status, verdict.floor.kind, verdict.floor.confidence) == ("overfit", "certified", 0.95)
    # Below the variance floor that these rows certify, yet too close to it to be called impossible.
    assert monitor(ROWS).update(0.52 * VARIANCE, lipschitz=0.0).status != "overfit"
    assert monitor(held_out=ROWS).update(0.52 * VARIANCE, lipschitz=0.0).status == "overfit"


def test_dependent_rows_certify_nothing():
    assert monitor(held_out=ROWS, independent=False).update(0.5, lipschitz=0.1).status == "no evidence"
    assumed = monitor(held_out=ROWS, independent=False, assume="neighbour")
    assert assumed.update(0.5, lipschitz=0.1).status == "likely"


def test_memorising_a_complete_grid_raises_no_alarm():
    grid = np.random.default_rng(0).permutation(np.indices((2,) * 10, float).reshape(10, -1).T)
    for watcher in (monitor(grid), monitor(grid[100:], held_out=grid[:100])):
        verdict = watcher.update(0.0, lipschitz=31.0)
        assert verdict.floor is None and "independent held-out rows" in str(verdict)


def test_an_estimated_floor_is_likely_until_a_validation_error_refutes_it():
    watcher = monitor(ROWS, assume="gaussian")
    verdict = watcher.update(0.3, lipschitz=10.0)
    assert (verdict.status, verdict.floor.kind) == ("likely", "estimated")

    assert watcher.update(0.3, lipschitz=10.0, validation_error=0.35).status == "no evidence"
    assert watcher.update(0.3, lipschitz=11.0, validation_error=5.0).status == "no evidence"
    assert watcher.update(0.3, lipschitz=9.0, validation_error=5.0).status == "no evidence"


def test_a_sound_floor_is_preferred_to_a_larger_estimate():
    watcher = monitor(ROWS, entropy=0.0, assume="gaussian")
    proved, estimated = (watcher.update(share * sharp_floor(10.0), lipschitz=10.0) for share in (0.9, 1.01))
    assert (proved.status, estimated.status) == ("overfit", "likely")
    assert estimated.floor.value > proved.floor.value


def test_an_observed_constant_or_box_gives_only_an_estimate():
    assert monitor().update(0.1, observed_lipschitz=1.0).status == "likely"
    for unbounded in (None, (0, np.inf)):
        verdict = monitor(latent_range=unbounded).update(0.1, lipschitz=1.0, codes=[[0, 1], [3, 2]])
        assert (verdict.status, verdict.lipschitz) == ("likely", 3.0)
        verdict = monitor(latent_range=unbounded).update(0.0, lipschitz=1.0)
        assert (verdict.status, verdict.floor) == ("no evidence", None)
        assert "no floor" in str(verdict)


def test_a_wider_box_lowers_the_floor():
    error = (sharp_floor(3.0) + sharp_floor(6.0)) / 2
    assert monitor(latent_range=(0, 1)).update(error, lipschitz=3.0).status == "overfit"
    assert monitor(latent_range=(-1, 1)).update(error, lipschitz=3.0).status == "no evidence"


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_supervised_model_is_never_more_than_likely(task):
    verdict = monitor(task=task).update(0.1, lipschitz=1.0)
    assert (verdict.status, verdict.reconstruction_status) == ("likely", "overfit")
    assert "hypothesis, not a theorem" in str(verdict)


def test_validation_errors_give_the_gap_and_the_best_epoch():
    watcher = monitor(reduction="mean")
    for epoch, validation in [(10, 0.09), (20, 0.07), (30, 0.08)]:
        verdict = watcher.update(0.06, lipschitz=5.0, validation_error=validation, epoch=epoch)
    assert (verdict.best_epoch, verdict.gap) == (20, pytest.approx(0.02 * DIM))
    assert "least at epoch 20" in str(verdict)
    assert watcher.first_alarm is None


@pytest.mark.parametrize("missing", ["reduction", "latent_range"])
def test_conventions_have_no_default(missing):
    options = {"latent_dim": 2, "reduction": "sum", "latent_range": (0, 1)}
    del options[missing]
    with pytest.raises(TypeError, match=missing):
        OverfitMonitor(ROWS, **options)


def test_a_mean_error_gives_no_false_verdict():
    honest_mean = VARIANCE / DIM
    verdict = monitor(reduction="mean").update(honest_mean, **DECODER)
    assert (verdict.status, verdict.train_error) == ("no evidence", pytest.approx(VARIANCE))

    with pytest.raises(InputError, match=r"training error .* impossible .* reduction='sum'"):
        monitor(ROWS, entropy=0.0).update(honest_mean, **DECODER)
    with pytest.raises(InputError, match=r"validation error .* impossible"):
        monitor().update(honest_mean, validation_error=honest_mean, **DECODER)


def test_transposed_kernels_give_no_false_verdict():
    with pytest.raises(InputError, match="do not form a chain"):
        monitor().update(1.0, **DECODER | {"layout": "flax"})
    with pytest.raises(InputError, match="map 20 values to 2"):
        monitor().update(1.0, kernels=[np.ones((DIM, 2))], activations=[None], layout="flax")

    # Read the right way these pass a signal on, and read the wrong way they block it.
    square = {"kernels": [[[0, 9], [0, 0]], [[9, 0], [0, 0]]], "activations": ["relu", None]}
    for layout in ("torch", "flax"):
        assert monitor(input_dim=2).update(0.01, **square, layout=layout).lipschitz == pytest.approx(81)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reduction": "none"}, "reduction must be"),
        ({"task": "ranking"}, "task must be"),
        ({"latent_dim": 1.5}, "whole number"),
        ({"latent_range": (1, 0)}, "latent_range must be"),
        ({"latent_range": "sigmoid"}, "latent_range must be"),
        ({"entropy": None}, "A floor needs"),
        ({"entropy": np.nan}, "entropy must be"),
        ({"entropy": np.inf}, "entropy must be"),
        ({"held_out": ROWS, "input_dim": 3}, "disagree"),
        ({"held_out": ROWS[0]}, "shape"),
        ({"held_out": ROWS, "entropy": 50.0}, "entropy cannot be"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        monitor(**options)


@pytest.mark.parametrize(
    ("error", "options", "message"),
    [
        (np.nan, DECODER, "train_error must be"),
        (np.inf, DECODER, "finite"),
        ([1.0, 2.0], DECODER, "one number"),
        (1.0, {}, "exactly one of"),
        (1.0, DECODER | {"lipschitz": 1.0}, "exactly one of"),
        (1.0, DECODER | {"layout": None}, "need activations and layout"),
        (1.0, DECODER | {"kernels": KERNELS[:1], "activations": [None]}, "map 2 values to 6"),
        (1.0, {"lipschitz": -1.0}, "at least 0"),
        (1.0, DECODER | {"codes": [[-0.5, 0.5]]}, "outside latent_range"),
        (1.0, DECODER | {"codes": [[0.5]]}, "have 1 units"),
    ],
)
def test_bad_updates_are_named(error, options, message):
    with pytest.raises(InputError, match=message):
        monitor().update(error, **options)


@pytest.mark.parametrize(("rows", "alarmed"), [(8, True), (500, False)])
@pytest.mark.torch
def test_a_pytorch_loop_is_caught_when_it_memorises_and_only_then(rows, alarmed):
    torch = pytest.importorskip("torch")
    nn = torch.nn
    torch.manual_seed(0)
    x = torch.tensor(ROWS[:rows], dtype=torch.float32)
    decoder = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, DIM))
    network = nn.Sequential(nn.Linear(DIM, 2), nn.Tanh(), decoder)
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    watcher = monitor(x, entropy=0.0, reduction="mean", latent_range=(-1, 1))

    for step in range(301):
        loss = nn.functional.mse_loss(network(x), x)
        if step % 50 == 0:
            kernels = [decoder[0].weight, decoder[2].weight]
            watcher.update(loss, kernels=kernels, activations=["relu", None], layout="torch")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    assert watcher.history[0].status == "no evidence"
    assert any(verdict.status == "overfit" for verdict in watcher.history) == alarmed


def test_held_out_rows_in_other_units_raise_no_alarm():
    assert monitor(ROWS, held_out=2 * ROWS).update(VARIANCE, lipschitz=0.1).status == "no evidence"


def test_a_data_set_certifies_as_its_rows_do_unless_they_depend_on_each_other(tmp_path):
    def judged(*rows, **options):
        return monitor(*rows, **options).update(0.5, lipschitz=0.1)

    data = read_data(ROWS)
    np.save(tmp_path / "rows.npy", ROWS)
    assert judged(held_out=data) == judged(held_out=tmp_path / "rows.npy") == judged(held_out=ROWS)
    assert judged(held_out=data).floor.kind == "certified"

    grouped = replace(data, groups=np.arange(len(ROWS)) % 10)
    in_order = read_data(np.sort(ROWS, axis=0))
    sampled = replace(data, stream=SimpleNamespace(dependent=True))
    for dependent in (grouped, in_order, sampled):
        assert judged(held_out=dependent).floor is None
    assert monitor(grouped, held_out=ROWS).update(1.5, lipschitz=0.1).floor is None


@pytest.mark.parametrize("validation_error", [0.57, 0.2], ids=["below", "impossible"])
def test_a_refuted_entropy_raises_no_alarm_at_any_k_and_takes_back_its_first(validation_error):
    monitor = OverfitMonitor(latent_dim=2, reduction="sum", latent_range=(0, 1), entropy=0.0, input_dim=20)
    assert monitor.update(0.5, lipschitz=1.0).status == "overfit"
    with suppress(InputError):
        monitor.update(0.5, lipschitz=1.0, validation_error=validation_error)
    assert monitor.update(0.5, lipschitz=0.99).status == "no evidence" and monitor.first_alarm is None
