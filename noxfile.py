"""`nox` runs the linter, the type checker and the tests, each in an environment that it sets up.

`nox -s torch` runs the tests that need PyTorch, which the others skip.
`nox -s slow` runs the long experiments.
"""

from pathlib import Path
from xml.etree import ElementTree

import nox

nox.options.default_venv_backend = "uv|virtualenv"
PYTHON = Path(__file__).with_name(".python-version").read_text().strip()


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
    session.install("-e", ".[test,tfds,onnx]", env={"UV_COMPILE_BYTECODE": "1"})
    # A file's tests share compiled functions, so they stay in one process.
    workers = ("-n", "auto", "--maxprocesses", "4", "--dist", "loadfile")
    # Compiling is most of the time, and the processes compile much the same.
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(Path(session.create_tmp()).resolve()),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05",
    }
    session.run("pytest", "-q", "-m", "not slow", *workers, *session.posargs, env=cache)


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
