"""The work that the tests of sharding compare. Run as a program, it is one host of a test.

Usage: python -m tests.training.worker FOLDER [PORT HOST]
"""

import json
import os
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np

from aebound import cli
from aebound.data import ReadOptions, read_data
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.data.read import binary
from aebound.data.stream import stored
from aebound.errors import InputError
from aebound.methods import make_method
from aebound.methods.vanilla import Vanilla
from aebound.models import initial_model
from aebound.models.pca import Pca
from aebound.training import Devices, StreamSource, train
from aebound.training.step import run_steps
from tests.data.large import shrink_limits
from tests.training.problem import SCHEDULE, start
from tests.training.steps import step_arguments


def one_step(name):
    """The loss, the weights and the gradients after a step, and whether devices exchanged anything."""
    devices, (static, arrays) = Devices.of(), step_arguments(make_method(name), "sigmoid")
    arrays = devices.put(arrays)
    step = run_steps.lower(*static, *arrays, devices=devices).compile()
    weights, moments, loss = step(*arrays)
    flat = [
        np.concatenate(list(map(np.ravel, jax.tree.leaves(devices.local(part)))))
        for part in (weights, moments.mu)
    ]
    return {
        "loss": float(loss),
        "weights": flat[0].tolist(),
        "gradients": flat[1].tolist(),
        "shared": "all-reduce" in step.as_text(),
    }


def streamed_run(path, **more):
    rows = prepare_rows(read_data(path, stream=True), RowOptions("minmax"))
    model = initial_model(start().architecture, rows.training, seed=0)
    checks = []
    more = {"validation": rows.validation, "hooks": [checks.append]} | more
    trained = train(
        model, Vanilla(), StreamSource(rows.windows), replace(SCHEDULE, steps=300), seed=0, **more
    )
    return {
        "error": trained.model.row_errors(rows.test).mean(),
        "start": model.row_errors(rows.test).mean(),
        "validation": [check.validation_error for check in checks],
        "scan": scanned(rows.data),
    }


def scanned(data):
    stream = data.stream
    facts = [data.values, data.row_numbers, stream.extremes, stream.extreme_rows, data.extras, data.groups]
    return [data.row_count, list(data.notes), *(np.asarray(fact).tolist() for fact in facts)]


def own_addresses():
    """Where this process's own network sockets are bound."""
    addresses = set()
    for descriptor in range(3, 256):
        with suppress(OSError):
            own = socket.socket(fileno=descriptor)
            if own.family in (socket.AF_INET, socket.AF_INET6):
                addresses.add(own.getsockname()[0].removeprefix("::ffff:"))
            own.detach()
    return sorted(addresses)


def as_one_of_two_hosts(folder, port, host):
    cluster = ["--coordinator", f"127.0.0.1:{port}", "--hosts", "2", "--host", str(host)]
    command = ["train", str(folder / "x.npy"), "--latent", "1", "--network", "pca", "--json"]
    assert cli.run([*command, *cluster, "--out", str(folder / f"out-{host}")]) == 0
    offsets, read_into = [], binary.read_into

    def recording(array, file, offset):
        offsets.append((offset, offset + array.nbytes))
        read_into(array, file, offset)

    binary.read_into = stored.read_into = recording
    checkpoints = folder / f"checkpoints-{host}"
    results = {"run": streamed_run(folder / "x.npy", checkpoints=checkpoints), "bytes read": list(offsets)}
    results["resumed"] = streamed_run(folder / "x.npy", checkpoints=checkpoints)
    results["table"] = scanned(
        read_data(folder / "gap.parquet", ReadOptions(missing="mean", group="unit"), stream=True)
    )
    try:
        read_data(folder / "gap.parquet", stream=True)
    except InputError as error:
        results["refusal"] = str(error)
    results["variances"] = Pca.fit(np.load(folder / "x.npy")).variances.tolist()
    return results | {"tae": one_step("tae"), "addresses": own_addresses()}


if __name__ == "__main__":
    shrink_limits()
    folder = Path(sys.argv[1])
    if len(sys.argv) > 2:
        results = as_one_of_two_hosts(folder, *map(int, sys.argv[2:]))
    else:
        results = {"run": streamed_run(folder / "x.npy")} | {"blae": one_step("blae")}
    (folder / f"{os.getpid()}.json").write_text(json.dumps(results | {"devices": jax.device_count()}))
