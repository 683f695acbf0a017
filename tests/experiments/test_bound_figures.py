import json

import numpy as np
import pytest

from experiments.lower_bound import figure_1, figure_4


def run(script, name, folder, shows_data):
    script.main(["--quick", "--out", str(folder)])
    assert shows_data(folder / f"{name}.png")
    numbers = json.loads((folder / f"{name}.json").read_text())
    curve = np.array(numbers["curve"]["bound"])
    assert curve[0] == 0
    assert 0.9 * numbers["floor"] < curve.max() <= numbers["floor"] < numbers["sharp_floor"]
    return numbers, curve


def sign_changes(curve):
    return np.count_nonzero(np.diff(np.sign(curve[1:])))


def test_figure_1_rises_at_once_and_the_closed_form_finds_its_peak(tmp_path, shows_data):
    numbers, curve = run(figure_1, "figure_1", tmp_path, shows_data)
    assert curve[1] > 0
    assert sign_changes(curve) == 1
    assert numbers["argmax_approx"] == pytest.approx(numbers["argmax"], rel=1e-9, abs=0)
    assert numbers["floor_approx"] == pytest.approx(numbers["floor"])


def test_figure_4_dips_before_it_rises(tmp_path, shows_data):
    numbers, curve = run(figure_4, "figure_4", tmp_path, shows_data)
    assert numbers["dip"] <= curve[:20].min() < 0
    assert sign_changes(curve) == 2
    assert numbers["dip_at"] < numbers["zeros"][0] < numbers["argmax"] < numbers["zeros"][1]
