"""`nox` runs the linter, the type checker and the tests, each in an environment that it sets up."""

from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
PYTHON = Path(__file__).with_name(".python-version").read_text().strip()


@nox.session
def lint(session):
    session.install("ruff")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session):
    session.install("-e", ".", "mypy")
    session.run("mypy")


@nox.session(python=PYTHON)
def tests(session):
    session.install("-e", ".[test,tfds]", env={"UV_COMPILE_BYTECODE": "1"})
    # A file's tests share compiled functions, so they stay in one process.
    session.run("pytest", "-q", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile", *session.posargs)
