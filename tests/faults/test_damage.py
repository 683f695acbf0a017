import subprocess
import sys

import pytest
from safetensors.numpy import load, save

import aebound
from aebound.training import checkpoints
from tests.estimator.samples import EFFORT, frame
from tests.faults.limits import with_this_checkout

DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-1],
    "a bit flipped": lambda content: content[:-40] + bytes([content[-40] ^ 1]) + content[-39:],
    "no checksum": lambda content: save({"0": load(content)["0"]}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_not_restored(tmp_path, damage):
    checkpoint, state = checkpoints.Checkpoint(tmp_path, "run"), [frame().to_numpy(), 7]
    checkpoint.save(state, now=True)
    assert checkpoint.restore([0, 0])[1] == 7
    checkpoint.path.write_bytes(DAMAGE[damage](checkpoint.path.read_bytes()))
    assert checkpoint.restore([0, 0]) == [0, 0]


def test_a_run_reaches_the_same_result_from_damaged_files(tmp_path):
    def train():
        return aebound.train_autoencoder(frame(), 2, effort=EFFORT, checkpoints=tmp_path).to_dict()

    whole = train()
    files = sorted(tmp_path.rglob("*.safetensors"))
    (history,) = tmp_path.rglob("history*")
    for damaged in ([history], {*files} - {history}):
        for path in damaged:
            path.write_bytes(path.read_bytes()[:50])
        assert train() == whole
        assert all(map(checkpoints.read_progress, files))


def test_a_finished_run_keeps_only_one_copy_of_its_weights(tmp_path):
    model = aebound.train_autoencoder(frame(), 2, effort=EFFORT, checkpoints=tmp_path).model
    finished = max(tmp_path.glob("*/*.safetensors"), key=lambda path: path.stat().st_size)
    weights = checkpoints.named_leaves(model.model_.padded.variables["params"])
    assert finished.stat().st_size < 1.5 * len(save(weights))


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME names the cache folder on Linux")
def test_the_compile_cache_mends_an_entry_that_was_cut_short(tmp_path):
    program = """
import os, pathlib
del os.environ["JAX_COMPILATION_CACHE_DIR"]
from aebound.cli.compile_cache import use_compile_cache
use_compile_cache()
import jax
double = jax.jit(lambda x: 2 * x)
double(1)
(entry,) = pathlib.Path(os.environ["XDG_CACHE_HOME"]).rglob("*-cache")
for length in (0, 100):
    entry.write_bytes(entry.read_bytes()[:length])
    jax.clear_caches()
    assert double(1) == 2 and entry.stat().st_size > 100
"""
    environment = with_this_checkout(
        XDG_CACHE_HOME=str(tmp_path),
        JAX_COMPILATION_CACHE_DIR="",
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
    )
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
