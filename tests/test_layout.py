import ast
import subprocess
import sys
from pathlib import Path

import pytest

import aebound
import aebound.estimate
import aebound.evaluate
import aebound.search

PACKAGE = Path(aebound.__file__).parent
LAYERS = ["errors", "lazy", "bounds", "data", "graphs", "estimate", "models", "methods", "training"]
LAYERS += ["evaluate", "estimator", "search", "cli", "__main__"]


def imported_layers(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import, which this test cannot follow"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("aebound."))


def test_imports_point_only_to_earlier_layers():
    files = [file for file in PACKAGE.rglob("*.py") if file != PACKAGE / "__init__.py"]
    assert len(files) > 50
    for file in files:
        own = LAYERS.index(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        assert set(imported_layers(file)) <= set(LAYERS[: own + 1]), file


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import aebound", "jax numpy"),
        ("from aebound import bounds", "flax sklearn matplotlib pandas tensorflow_datasets"),
        ("from aebound.search import find_floors", "jax sklearn matplotlib pandas"),
    ],
)
def test_names_load_lazily(statement, absent):
    program = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not set(absent.split()) & set(loaded.stdout.split())


def test_every_public_name_resolves():
    for package in (aebound, aebound.search, aebound.evaluate, aebound.estimate):
        assert all(getattr(package, name) is not None for name in package.__all__)
    with pytest.raises(AttributeError):
        _ = aebound.nothing
