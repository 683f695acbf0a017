import os

import jax
import numpy as np
import pytest

import aebound
from aebound._util.cgroups import memory_limit
from aebound._util.memory import memory_errors
from aebound.data import limits
from aebound.models import model
from aebound.training import loop
from tests.estimator.samples import frame

_outer_cube = jax.jit(lambda x: x[:, None, None] * x[:, None] * x)


def exhaust(*arguments, **settings):
    """More than a process can address, so that it fails however the system overcommits."""
    return _outer_cube(np.ones(2**16, np.float32)).block_until_ready()


def test_xla_running_out_of_memory_gets_one_line(cli, monkeypatch):
    monkeypatch.setattr(loop, "validation_errors", exhaust)
    result = cli("train data.csv --latent 2")
    assert result == (1, "", "Error: Out of memory. Use fewer rows, fewer columns, or a smaller --latent.\n")


def test_in_python_it_is_a_memory_error(monkeypatch):
    fitted = aebound.Autoencoder(network="pca").fit(frame())
    monkeypatch.setattr(loop, "validation_errors", exhaust)
    monkeypatch.setattr(model, "_encode", exhaust)
    for call in (aebound.Autoencoder().fit, aebound.find_latent_size, fitted.transform):
        with pytest.raises(MemoryError, match="smaller latent_dim"):
            call(frame())


def test_only_exhaustion_is_called_so():
    later = "INTERNAL: Error dispatching computation: Out of memory allocating 8 bytes."
    for message, kind in [(later, MemoryError), ("INTERNAL: no kernel", jax.errors.JaxRuntimeError)]:
        with pytest.raises(kind), memory_errors():
            raise jax.errors.JaxRuntimeError(message)


V1, NONE = "memory.limit_in_bytes", 2**63 - 4096
# The process's groups, the branch that is mounted, and the files in it. The limit is always 100.
TREES = {
    "container": ("0::/", "/", {"memory.max": 100}),
    "nested": ("0::/job/step", "/", {"job/memory.max": 100, "job/step/memory.max": "max", "b/memory.max": 1}),
    "throttled": ("0::/job", "/", {"job/memory.max": 200, "job/memory.high": 100}),
    "Slurm": ("5:cpu:/b\n4:memory:/job/step", "/", {V1: NONE, f"job/{V1}": 100, f"job/step/{V1}": NONE}),
    "hybrid": ("4:cpu,memory:/job\n0::/b", "/", {f"job/{V1}": 100, f"b/{V1}": 1}),
    "branch": ("4:memory:/docker/a/job", "/docker/a", {V1: 200, f"job/{V1}": 100}),
}


@pytest.mark.parametrize("tree", TREES)
def test_the_limit_is_the_least_of_a_group_and_those_above_it(tmp_path, tree):
    groups, branch, files = TREES[tree]
    kind, mounted = "cgroup" if "memory" in groups else "cgroup2", tmp_path / "mounted"
    (tmp_path / "cgroup").write_text(f"{groups}\n")
    (tmp_path / "mountinfo").write_text(
        f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:3 {branch} {mounted} rw shared:9 - {kind} cgroup rw\n"
    )
    for name, limit in files.items():
        (mounted / name).parent.mkdir(parents=True, exist_ok=True)
        (mounted / name).write_text(f"{limit}\n")
    assert memory_limit(tmp_path) == 100


@pytest.mark.skipif(not hasattr(os, "sysconf"), reason="the machine's memory is unknown")
def test_the_budget_is_half_the_limit_if_there_is_one(tmp_path, monkeypatch):
    assert memory_limit(tmp_path) is None
    monkeypatch.setattr(limits, "memory_limit", lambda: 100)
    assert limits.memory_budget.__wrapped__() == 50
