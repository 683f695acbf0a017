"""Four CPU devices in one process, and two processes on loopback, against a single device."""

import json
import os
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aebound.data import ReadOptions, read_data
from aebound.errors import InputError
from aebound.training import checkpoints, join_hosts
from tests.data.large import ROWS, arc, shrink_limits
from tests.training import worker

single_step = cache(worker.one_step)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, x = tmp_path_factory.mktemp("sharding"), arc()
    np.save(folder / "x.npy", x)
    x[3500, 1] = np.nan
    table = pd.DataFrame(x, columns=list("abcd")).assign(unit=[f"pump {n % 50}" for n in range(ROWS)])
    table.to_parquet(folder / "gap.parquet", row_group_size=1500)
    with pytest.MonkeyPatch.context() as patch:
        shrink_limits(patch.setattr)
        yield folder


@pytest.fixture(scope="module")
def single(folder):
    return worker.streamed_run(folder / "x.npy")


def run_workers(folder, devices, *arguments):
    # gRPC would send even a loopback connection to a proxy.
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    command, root = [sys.executable, "-m", worker.__name__, folder], Path(__file__).parents[2]
    workers = [
        subprocess.Popen([*command, *own], env=environment, cwd=root, stdout=subprocess.PIPE)
        for own in arguments
    ]
    try:
        printed = [process.communicate(timeout=300)[0].decode() for process in workers]
    finally:
        for process in workers:
            process.kill()
    assert [process.returncode for process in workers] == [0] * len(workers)
    results = [json.loads((folder / f"{process.pid}.json").read_text()) for process in workers]
    return [result | {"printed": text} for result, text in zip(results, printed, strict=True)]


@pytest.fixture(scope="module")
def four_devices(folder):
    return run_workers(folder, 4, ())[0]


@pytest.fixture(scope="module")
def two_hosts(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    return run_workers(folder, 1, (port, "0"), (port, "1"))


def assert_same_step(shared, alone):
    assert shared["shared"] and not alone["shared"]
    assert shared["loss"] == pytest.approx(alone["loss"], rel=1e-5)
    for part in ("gradients", "weights"):
        assert np.abs(np.subtract(shared[part], alone[part])).max() < 1e-5 * np.abs(alone[part]).max()


def assert_same_run(shared, alone):
    assert shared["scan"] == alone["scan"]
    assert shared["validation"][0] == pytest.approx(alone["validation"][0], rel=1e-3)
    assert shared["error"] == pytest.approx(alone["error"], rel=0.02)


def test_a_streamed_run_learns_and_resumes_to_the_same_result(folder, single, tmp_path, monkeypatch):
    assert single["error"] < single["start"] / 10
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", -1)

    def interrupt(check):
        if check.step == 240:  # The last save was in the middle of a window.
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        worker.streamed_run(folder / "x.npy", hooks=[interrupt], checkpoints=tmp_path)
    resumed = worker.streamed_run(folder / "x.npy", checkpoints=tmp_path)
    assert (resumed["error"], resumed["validation"]) == (single["error"], single["validation"][3:])


def test_four_devices_take_the_same_step_with_a_pairwise_loss(four_devices):
    assert four_devices["devices"] == 4
    assert_same_step(four_devices["blae"], single_step("blae"))


def test_four_devices_reach_the_same_error(four_devices, single):
    assert_same_run(four_devices["run"], single)


def test_two_hosts_take_the_same_step_and_reach_the_same_error(two_hosts, single):
    for host in two_hosts:
        assert host["devices"] == 2
        assert_same_step(host["tae"], single_step("tae"))
        assert_same_run(host["run"], single)


def test_each_host_reads_only_its_own_rows_and_the_first_few(two_hosts):
    header, row = 128, 16
    for number, host in enumerate(two_hosts):
        head, *reads = (np.array(host["bytes read"]) - header) // row
        assert head.tolist() == [0, 300]
        assert [np.min(reads), np.max(reads)] == [number * ROWS / 2, (number + 1) * ROWS / 2]


def test_statistics_are_summed_over_the_hosts(two_hosts, folder):
    alone = read_data(folder / "gap.parquet", ReadOptions(missing="mean", group="unit"), stream=True)
    assert two_hosts[0]["table"] == two_hosts[1]["table"] == worker.scanned(alone)
    variances = np.linalg.eigvalsh(np.cov(np.load(folder / "x.npy").T, ddof=0))[::-1]
    assert two_hosts[0]["variances"] == two_hosts[1]["variances"] == pytest.approx(variances, rel=1e-6)


def test_bad_input_on_one_host_stops_both(two_hosts):
    assert all("row 3500 (counted from 0), column 'b'" in host["refusal"] for host in two_hosts)


def test_one_host_prints_and_writes_the_results(two_hosts, folder):
    assert (json.loads(two_hosts[0]["printed"])["rows"], two_hosts[1]["printed"]) == (ROWS, "")
    assert [path.parent.name for path in folder.glob("out-*/model.json")] == ["out-0"]


def test_one_host_keeps_the_checkpoints_and_both_resume_from_it(two_hosts, folder):
    assert [path.name for path in folder.glob("checkpoints-*")] == ["checkpoints-0"]
    for host in two_hosts:
        assert (host["resumed"]["error"], host["resumed"]["validation"]) == (host["run"]["error"], [])


def test_hosts_on_loopback_listen_nowhere_else(two_hosts):
    assert [host["addresses"] for host in two_hosts] == [["127.0.0.1"]] * 2


@pytest.mark.parametrize(
    ("coordinator", "host", "message"),
    [("127.0.0.1", 0, "ADDRESS:PORT"), (":8476", 0, "ADDRESS:PORT"), ("127.0.0.1:8476", 2, "below hosts")],
)
def test_bad_cluster_arguments_are_refused(coordinator, host, message):
    with pytest.raises(InputError, match=message):
        join_hosts(coordinator, 2, host)


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="free port"):
        join_hosts(f"127.0.0.1:{taken.getsockname()[1]}", 2, 0)
