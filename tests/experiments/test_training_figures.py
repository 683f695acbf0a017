import json

import numpy as np
import pytest

from aebound.errors import InputError
from experiments.lower_bound import entropy_estimates, figure_2, figure_3, floors_by_size, table_1
from experiments.lower_bound.paper_data import Mnist, synthetic_problem
from experiments.lower_bound.paper_training import Run


def run(script, folder, shows_data, pictures):
    script.main(["--quick", "--out", str(folder)])
    assert len(list(folder.glob("*.png"))) == pictures
    for path in folder.glob("*.png"):
        assert shows_data(path)
    (numbers,) = folder.glob("*.json")
    return json.loads(numbers.read_text())


def test_table_1_has_all_16_published_bounds_and_both_searches(tmp_path, shows_data):
    tables = run(table_1, tmp_path, shows_data, pictures=1)
    assert sum(len(table["sizes"]) for table in tables.values()) == 16
    for table in tables.values():
        assert all(round(row["floor"], 4) == row["published_floor"] for row in table["sizes"])
        assert table["published"]["skipped"] == [1, 2, 4]
        assert table["sound"] == {"skipped": list(table_1.SIZES), "selected": None}
        trained = table["sizes"][-1]
        assert trained["error"] > trained["certified_sharp_floor"]
        assert trained["enforced_error"] > trained["sound_floor"] > trained["floor"]


@pytest.mark.parametrize(("script", "score"), [(figure_2, "train_error"), (figure_3, "train_loss")])
def test_learning_curves_fall_and_the_test_error_stays_above_its_floor(script, score, tmp_path, shows_data):
    all_curves = run(script, tmp_path, shows_data, pictures=2)
    assert [curves["published_floor"] for curves in all_curves.values()] == pytest.approx(
        [5.2123, 5.1011], 1e-4
    )
    for curves in all_curves.values():
        points = curves["repeats"][0]["points"]
        assert points[-1][score] < points[0][score]
        assert all(point["test_error"] > point["sound_floor"] > 0 for point in points)


def test_floors_by_size_are_in_order_below_the_trained_error(tmp_path, shows_data):
    for panel in run(floors_by_size, tmp_path, shows_data, pictures=1):
        floors = {name: np.array(values) for name, values in panel["floors"].items()}
        assert (floors["sharp"] >= floors["paper"]).all()
        (size,), (error,) = panel["trained"].values()
        assert error > max(floor[size - 1] for floor in floors.values())


def test_entropy_estimates_show_the_papers_recipe_erring_both_ways(tmp_path, shows_data):
    misses = [
        row["paper"] - row["true"]
        for row in run(entropy_estimates, tmp_path, shows_data, pictures=0).values()
    ]
    assert min(misses) < -30
    assert max(misses) > 300


def test_a_finished_run_is_not_trained_again(tmp_path, capsys):
    short = Run(synthetic_problem("uniform", 50, seed=0), latent_dim=2, epochs=4, seed=0)
    assert short.measure(tmp_path, [2]) == short.measure(tmp_path, [2])
    assert capsys.readouterr().out.count("training") == 1


def test_mnist_comes_from_a_folder_with_every_digit_in_20_rows(shared_data):
    problem = Mnist(shared_data / "mnist").problem(20, seed=0)
    assert (problem.train.shape, problem.test.shape, problem.test.max()) == ((20, 784), (10_000, 784), 1)
    assert np.bincount(problem.train_targets).tolist() == [2] * 10


def test_missing_mnist_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match="no file train-images"):
        Mnist(tmp_path)
    with pytest.raises(InputError, match="not prepared"):
        Mnist(None)
