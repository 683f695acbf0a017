import json

import pytest

from experiments.benchmarks import speed


def test_both_sides_of_each_race_run(tmp_path):
    speed.main(["--quick", "--only", "entropy", "bounds", "--repeats", "2", "--out", str(tmp_path)])
    races = json.loads((tmp_path / "bounds.json").read_text()) | json.loads(
        (tmp_path / "entropy.json").read_text()
    )
    assert [(len(race["ours"]), len(race["peer"])) for race in races.values()] == [(2, 2)] * 5


@pytest.mark.parametrize("group", ["steps", "blae"])
def test_both_sides_of_a_training_race_say_what_they_found(group, tmp_path):
    pytest.importorskip("torch")
    speed.main(["--quick", "--only", group, "--repeats", "1", "--out", str(tmp_path)])
    races = json.loads((tmp_path / f"{group}.json").read_text()).values()
    assert races and all(race["ours_found"] and race["peer_found"] for race in races)
