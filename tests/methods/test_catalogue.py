import subprocess
import sys

import numpy as np
import pytest

from aebound import methods
from aebound.errors import InputError
from aebound.methods import available_methods, make_method, method_names

SPARSE = """
from dataclasses import dataclass

from aebound.methods.penalised import Penalised, default_weight

@dataclass(frozen=True)
class Sparse(Penalised):
    name = "very-sparse"
    weight: float = default_weight(0.01)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Its files count as those of aebound/methods."""
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(f"aebound.methods.{file.stem}", None)


def test_listing_the_methods_loads_nothing_heavy():
    program = "import sys; from aebound.methods import method_names; print(*method_names(), *sys.modules)"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert {"diffusion-net", "jax", "numpy", "flax"} & set(printed.stdout.split()) == {"diffusion-net"}


def test_one_file_adds_a_method(folder):
    before = method_names()
    (folder / "very_sparse.py").write_text(SPARSE)
    (folder / "_pieces.py").write_text("")
    assert list(available_methods()) == method_names() == sorted([*before, "very-sparse"])
    assert make_method("very-sparse", {"weight": 2}).weight == 2


def test_a_file_that_is_not_named_after_its_method_is_told_so(folder):
    (folder / "mine.py").write_text(SPARSE)
    with pytest.raises(InputError, match=r'mine\.py must hold .* name = "mine"'):
        make_method("mine")
    assert make_method("vanilla").name == "vanilla"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("blae", {"weight": 1, "kappa": np.float32(2), "alpha": np.int64(3), "form": np.str_("gram")}),
        ("spae", {"neighbours": np.int32(5)}),
        ("spae", {"neighbours": None}),
        ("ordered", {"sampled": np.False_}),
    ],
)
def test_any_value_of_the_right_kind_is_taken(name, options):
    method = make_method(name, options)
    assert {option: getattr(method, option) for option in options} == options


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ordered", {"rate": "fast"}, "ordered's rate must be a number, not 'fast'"),
        ("ordered", {"rate": None}, "must be a number"),
        ("ordered", {"sampled": 1}, "true or false"),
        ("ordered", {"weighting": 2}, "a word"),
        ("cae", {"weight": True}, "must be a number"),
        ("spae", {"neighbours": np.True_}, "a whole number"),
        ("penalised", {}, "There is no method"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        make_method(name, options)
