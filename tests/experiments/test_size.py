import json

import pytest

from experiments.size import against_separate, seeds


def test_the_curve_is_set_beside_separate_networks(tmp_path):
    against_separate.main(["--quick", "--out", str(tmp_path)])
    errors = json.loads((tmp_path / "separate-cancer.json").read_text())["1"]
    assert errors["curve"] != errors["alone"] == pytest.approx(errors["curve"], rel=0.5)


def test_each_seed_gets_an_answer_within_its_range(tmp_path):
    seeds.main(["--quick", "--seeds", "2", "--out", str(tmp_path)])
    answers = json.loads((tmp_path / "seeds-cancer.json").read_text())["answers"]
    assert [each["range"][0] <= each["size"] <= each["range"][1] for each in answers] == [True, True]


def test_answers_outside_another_runs_range_are_counted():
    answers = [{"size": 3, "range": (3, 3)}, {"size": 4, "range": (3, 5)}, {"size": 5, "range": (5, 6)}]
    assert seeds.count_outside(answers) == 4
