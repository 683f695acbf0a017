"""`nox` runs the linter, the type checker and the tests, each in an environment that it sets up.

`nox -s torch` runs the tests that need PyTorch, which the others skip.
`nox -s slow` runs those that train at length.
`nox -s lowest wheel` runs the main job on the lowest allowed versions, and from the built wheel.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import nox

nox.options.default_venv_backend = "uv|virtualenv"
PYTHON = Path(__file__).with_name(".python-version").read_text().strip()
_WRITE_DIGITS = """
import numpy, sklearn.datasets
digits = sklearn.datasets.load_digits(as_frame=True)
digits.data.to_csv("digits.csv", index=False)
numpy.save("images.npy", digits.images)
"""


@nox.session
def lint(session):
    session.install("ruff", "import-linter")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session):
    # The oldest NumPy that is allowed. The stubs of 2.6 make mypy several times as slow.
    session.install("-e", ".", "mypy", "numpy<2.6")
    session.run("mypy", "--num-workers", "auto")


@nox.session(python=PYTHON)
def tests(session):
    session.install("-e", ".[test,tfds,onnx]")
    # A file's tests share compiled functions, so they stay in one process.
    workers = ("-n", "auto", "--maxprocesses", "4", "--dist", "loadfile")
    environment = {
        # Compiling is most of the time, and the processes compile much the same.
        "JAX_COMPILATION_CACHE_DIR": str(Path(session.create_tmp()).resolve()),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.02",
        # This halves the time to compile, and the code is nearly as fast.
        "XLA_FLAGS": "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true",
        # The workers fill the cores, and BLAS's threads would spin while they wait for one.
        "OPENBLAS_NUM_THREADS": "1",
        # Many tests start a new Python.
        "PYTHONDONTWRITEBYTECODE": None,
    }
    session.run("pytest", "-q", "-m", "not slow", *workers, *session.posargs, env=environment)


@nox.session(python=PYTHON, default=False)
def slow(session):
    session.install("-e", ".[test,onnx]")
    session.run("pytest", "-q", "-m", "slow", *session.posargs)


@nox.session(python=PYTHON, default=False)
def torch(session):
    """The tests marked `torch`. It is not a default session, as PyTorch takes several gigabytes."""
    session.install("-e", ".[test,tfds,onnx]", "torch")
    report = Path(session.create_tmp()) / "report.xml"
    session.run("pytest", "-q", "-rs", "-m", "torch", f"--junitxml={report}", *session.posargs)
    if skipped := ElementTree.parse(report).findall(".//testcase[skipped]"):
        session.error(f"Skipped: {', '.join(case.get('name') for case in skipped)}")


@nox.session(python=PYTHON, venv_backend="uv", default=False)
def lowest(session):
    """The main job, on the lowest version of each library that pyproject.toml allows."""
    session.install("--resolution", "lowest-direct", "-e", ".")
    with TemporaryDirectory() as folder, session.chdir(folder):
        main_job(session)


@nox.session(python=PYTHON, venv_backend="uv", default=False)
def wheel(session):
    """The main job, from a wheel that was built from the source archive, away from the checkout."""
    with TemporaryDirectory() as folder:
        session.run("uv", "build", "--quiet", "--out-dir", folder, external=True)
        with session.chdir(folder):
            session.install(*Path(folder).glob("*.whl"))
            main_job(session)


def main_job(session):
    """Run each command as a user would, in the current folder, and check what it leaves."""
    environment = {"PYTHONPATH": None, "PYTHONDONTWRITEBYTECODE": None, "XDG_CACHE_HOME": str(Path.cwd())}
    session.run("python", "-c", _WRITE_DIGITS, env=environment)
    for command in (
        "size digits.csv --keep 90% --effort 0.3 --out sizes",
        "encode sizes digits.csv --out codes.parquet",
        "decode sizes codes.parquet --out rows.csv",
        "train images.npy --latent 2 --network pca --out model",
        "floor digits.csv --lipschitz 1 --latent 1-4 --out floors",
    ):
        session.run("aebound", *command.split(), env=environment)
    report = json.loads(Path("sizes/report.json").read_text())
    if not report["latent_dim"] < report["pca_latent_dim"]:
        session.error("The network did no better than PCA.")
    pictures = ("sizes/sizes.png", "model/latent.png", "model/reconstructions.png", "floors/floors.png")
    if missing := [name for name in (*pictures, "rows.csv") if not Path(name).is_file()]:
        session.error(f"Not written: {', '.join(missing)}")
