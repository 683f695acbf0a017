"""Show that the tests can fail: break one formula at a time, in a temporary copy, and run them.

    python -m tests.theory.mutations [MODULE ...]

It prints the first test to notice each break, and exits with 1 if any goes unnoticed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Any failing example will do, and the search for the smallest is slow.
NO_SHRINKING = """
settings.register_profile("unshrunk", settings.default, phases=["explicit", "generate"])
settings.load_profile("unshrunk")
"""

# For each module of aebound.bounds: the tests to run, and each (right, wrong) text.
MUTATIONS = {
    "paper": (
        ["theory/test_paper_section_4.py", "theory/test_paper_section_5.py", "bounds/test_accuracy.py"],
        [
            ("inside, latent_dim / input_dim *", "inside, 1 / input_dim *"),
            ("jnp.log(finite_s) + _LOG_4", "jnp.log(finite_s)"),
            ("(2 * jnp.sqrt(latent_dim * input_dim)", "(jnp.sqrt(latent_dim * input_dim)"),
            ("gain - cost)", "gain + cost)"),
            ("(2 * math.pi * math.e))", "(2 * math.pi))"),
            ("+ 2 * entropy / input_dim", "+ entropy / input_dim"),
            ("level(2 * entropy", "level(entropy"),
            ("math.e * math.sqrt(2)", "math.e * 2"),
            ("bend=1 + ratio", "bend=ratio"),
            ("target, 1.5, target", "target, 1.0, target"),
            ("equation, 2 * jnp.asarray", "equation, jnp.asarray"),
            ("z - _LOG_4", "z + _LOG_4"),
            ("left_slope - ratio * growth", "left_slope + ratio * growth"),
            ("2 * ratio * jax.nn.sigmoid(-z)", "2 * ratio * jax.nn.sigmoid(z)"),
            ("(1 - exponent)", "(1 + exponent)"),
            ("max_norm / 4", "max_norm / 16"),
            ("layers) ** 2", "layers)"),
            ("18 * math", "36 * math"),
        ],
    ),
    "sharp": (
        ["theory/test_sharp_floor.py", "bounds/test_accuracy.py"],
        [
            ("return latent_dim * unit_capacity", "return latent_dim / 2 * unit_capacity"),
            ("return 2 * theta *", "return theta *"),
            ("math.log(2 * math.pi)", "math.log(math.pi)"),
            ("rise=ratio / 2", "rise=ratio"),
            ("target - slope / 2", "target + slope / 2"),
            ("target - 0.5", "target - 1"),
            ("input_dim - 0.5", "input_dim + 0.5"),
            ("log_floor = 2 * log_width", "log_floor = log_width"),
            ("d_input - d_capacity", "d_input + d_capacity"),
        ],
    ),
    "spectral": (
        ["theory/test_spectral_and_variance_floors.py", "bounds/test_spectral.py"],
        [
            ("(1 + log_excess)", "(1 + log_excess / 2)"),
            ("theta * (negentropy +", "theta * (-negentropy +"),
            ("_log_width(high) + 0.5", "_log_width(high) + 1"),
            ("return self.rest + 2", "return 2"),
            ("log_width - negentropy", "log_width + negentropy"),
            ("_next(at_high)) + bulge[rows]", "_next(at_high)) + bulge[rows] / 20"),
            ("log_width < lowest, lowest,", "log_width < lowest, log_width,"),
            ("0) * jnp.sqrt(latent_dim) / 2", "0) * jnp.sqrt(latent_dim) / 4"),
            ("> lipschitz *", "> 0 *"),
        ],
    ),
    "subsets": (
        ["theory/test_paper_section_6.py"],
        [("floors).max(-1)", "floors).sum(-1)"), ("variances > jnp", "variances >= jnp")],
    ),
    "root": (
        ["bounds/test_accuracy.py"],
        [("eps**0.5 +", "eps**0.1 +"), ("found, -1 /", "found, 1 /"), ("+ offset *", "- offset *")],
    ),
    "level": (
        ["bounds/test_accuracy.py"],
        [("(11, 9, 7, 5, 3)", "(3,)"), ("!= jnp.float32", "!= jnp.float16")],
    ),
}


def first_failure(copy, tests):
    """The name of the first test that fails, or None."""
    command = [sys.executable, "-B", "-m", "pytest", "-x", "--tb=no"]
    # Formulas that a mutation leaves alone are compiled only once.
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(copy / "cache"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    paths = [f"tests/{name}" for name in tests]
    run = subprocess.run(command + paths, cwd=copy, env=os.environ | cache, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        sys.exit(f"pytest could not run:\n{run.stdout}{run.stderr}")
    return re.search(r"FAILED \S+::(\w+)", run.stdout)[1] if run.returncode else None


def main(modules):
    caught = []
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in ("aebound", "tests"):
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        with (copy / "tests" / "conftest.py").open("a", encoding="utf-8") as conftest:
            conftest.write(NO_SHRINKING)
        for module in modules:
            tests, mutations = MUTATIONS[module]
            path = copy / "aebound" / "bounds" / f"_{module}.py"
            source = path.read_text(encoding="utf-8")
            for right, wrong in mutations:
                if source.count(right) != 1:
                    sys.exit(f"{right!r} must occur once in {path.name}.")
                path.write_text(source.replace(right, wrong), encoding="utf-8")
                caught.append(first_failure(copy, tests))
                print(f"{module}: {wrong!r}: {caught[-1] or 'SURVIVED'}", flush=True)
            path.write_text(source, encoding="utf-8")
    print(f"caught {sum(map(bool, caught))} of {len(caught)}")
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or MUTATIONS))
