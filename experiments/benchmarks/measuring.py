"""How time and memory are measured, and on what."""

import json
import multiprocessing
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from importlib.metadata import distributions
from pathlib import Path
from pkgutil import resolve_name

from experiments.common import peak_bytes

_LIBRARIES = {
    "jax",
    "flax",
    "numpy",
    "scipy",
    "scikit-learn",
    "pandas",
    "pyarrow",
    "torch",
    "scikit-dimension",
}


def timed(function: Callable) -> tuple:
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    found = function()
    return time.perf_counter() - started, found


def run_module(*words: str) -> tuple[dict, dict]:
    """The seconds and peak bytes of `python -m WORDS`, and the JSON that it prints."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", *words], stdout=subprocess.PIPE) as run:
        printed = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise SystemExit(f"python -m {' '.join(words)} failed.")
    return {"seconds": time.perf_counter() - started, "peak": peak_bytes(usage)}, json.loads(printed)


def in_fresh_process(function: str, *arguments, preload: str | None = None):
    """Call "module:function" in a new process, or in a fork of one that has only imported `preload`.

    The caller thus stays small, as it must: a command's peak memory starts at that of its parent.
    """
    context = multiprocessing.get_context("forkserver" if preload else "spawn")
    if preload:
        context.set_forkserver_preload([preload])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_call_uncached, function, *arguments).result()


def _call_uncached(function: str, *arguments):
    # Before JAX is imported, and for every process started from here: a cache would hide compilation.
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    return resolve_name(function)(*arguments)


def describe_machine() -> dict:
    """This loads JAX, so it needs a fresh process."""
    import jax

    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE) if info.exists() else None
    versions = {each.name: each.version for each in distributions() if each.name in _LIBRARIES}
    return {
        "date": date.today().isoformat(),
        "processor": named[1] if named else platform.processor() or platform.machine(),
        "cores": os.process_cpu_count(),
        "accelerator": "none" if jax.default_backend() == "cpu" else jax.devices()[0].device_kind,
        "versions": {"Python": platform.python_version(), **dict(sorted(versions.items()))},
    }
