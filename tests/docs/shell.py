"""Runs the commands of an `sh` block, or checks those that cannot run here. None is passed over."""

import re
import shlex
import sys
import tomllib
from argparse import ArgumentParser
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from io import StringIO
from itertools import dropwhile, groupby
from pathlib import Path
from unittest.mock import patch

import jax
from typer.main import get_command

from aebound.cli import run
from aebound.cli.commands import app
from tests.docs.pages import ROOT, read, spans, without

PROGRAM = get_command(app)


def commands(source):
    """Each command's words. What only a real shell could fill in becomes 1."""
    source = re.sub(r"\$\([^)]*\)|\$\w+|\$\{\w+\}", "1", source.replace("\\\n", " "))
    for line in source.splitlines():
        for joins, words in groupby(shlex.split(line, comments=True), lambda word: word == "&&"):
            if not joins:
                yield list(words)


def run_script(source):
    for words in commands(source):
        run_command(words)


def run_command(words):
    match [Path(words[0]).name, *words[1:]]:
        case [setting, *command] if re.match(r"JAX_\w+=", setting):
            # JAX has read its settings by now, so the command runs without this one.
            assert setting.split("=")[0].lower() in jax.config.values, f"JAX has no setting {setting}"
            run_command(command)
        case ["aebound", name, *arguments] if any(word.startswith("--coordinator") for word in arguments):
            PROGRAM.commands[name].make_context(name, arguments)
        case ["aebound", *arguments]:
            status = run(arguments)
            assert status == 0, f"`{shlex.join(words)}` exited with {status}"
        case ["python" | "python3", "-m", module, *arguments] if module.startswith("experiments."):
            parse_experiment(module, arguments)
        case ["python" | "python3", "-m", "venv", _] | ["export", _]:
            pass  # Nothing of ours is named.
        case ["python" | "python3", "-m", module]:
            assert find_spec(module), f"There is no module {module}"
        case ["pip", "install", *targets]:
            extras = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
            for named in re.findall(r"\.\[(.*?)\]", " ".join(targets)):
                assert set(named.split(",")) <= set(extras), f"There is no extra {named}"
        case ["nox"]:
            assert (ROOT / "noxfile.py").is_file()
        case ["pytest", *paths]:
            assert all((ROOT / path).exists() for path in paths), f"There are no tests at {paths}"
        case ["srun", *command]:
            run_command(list(dropwhile(lambda word: word.startswith("-"), command)))
        case ["sh", "-c", source]:
            run_script(source)
        case _:
            raise AssertionError(f"There is no way to check `{shlex.join(words)}`")


def json_output(line):
    with redirect_stdout(StringIO()) as output:
        run_script(f"aebound {line} --json")
    return output.getvalue()


class _Parsing(Exception):
    """Stops a script before its work, and carries its parser out."""


def experiment_parser(name):
    def stop(parser, *_):
        raise _Parsing(parser)

    assert find_spec(name), f"There is no module {name}"
    is_package = find_spec(name).submodule_search_locations is not None
    module = import_module(f"{name}.__main__" if is_package else name)
    assert "parse_args(" in read(module.__file__), f"{name} has no parser to stop at"
    with patch.object(ArgumentParser, "parse_args", stop), patch.object(sys, "argv", [name]):
        try:
            module.main()
        except _Parsing as stopped:
            return stopped.args[0]
    raise AssertionError(f"{name} parsed no arguments")


def parse_experiment(name, arguments):
    parser = experiment_parser(name)
    # Otherwise --data would still pass once it is renamed --data-folder.
    parser.allow_abbrev = False
    try:
        # Brackets mark an optional part.
        parser.parse_args([word.strip("[]") for word in arguments])
    except SystemExit as stop:
        assert not stop.code, f"{name} refuses {shlex.join(arguments)}"


def inline_experiments(text):
    prose = without(text, {"python", "sh", "text"})
    return [" ".join(span.split()) for span in spans(prose) if span.startswith("python -m ")]
