import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from aebound import bounds

KNOWN = "floor --dim 100 --entropy 0 --latent 1,10,60"


def test_a_known_entropy_gives_the_sharp_floor_and_the_papers(cli):
    report = cli(f"{KNOWN} --lipschitz 0.1001 --max-error 5 --json").json
    arguments = (100, np.array([1, 10, 60]), 0.1001, 0.0)
    assert [row["floor"] for row in report["sizes"]] == pytest.approx(
        bounds.sharp_floor(*arguments).tolist(), rel=1e-4
    )
    assert [row["paper_floor"] for row in report["sizes"]] == pytest.approx(
        bounds.paper_floor(*arguments).tolist(), rel=1e-4
    )
    assert [row["ruled_out"] for row in report["sizes"]] == [True, True, False]
    assert {row["floor_kind"] for row in report["sizes"]} == {"proved"} and report["rows"] is None

    text = cli(f"{KNOWN} --lipschitz 0.1001 --max-error 5").out
    assert "paper's floor" in text and "5.837" in text and "sizes 1, 10 cannot reach" in text


def test_at_the_least_k_the_floor_meets_the_target(cli):
    least = [row["least_lipschitz"] for row in cli(f"{KNOWN} --max-error 4.5 --json").json["sizes"]]
    assert bounds.sharp_floor(100, np.array([1, 10, 60]), np.array(least), 0.0) == pytest.approx(
        4.5, rel=1e-4
    )
    # Even a constant decoder's floor, d/(2πe), is below this target.
    above = 1.01 * 100 / (2 * math.pi * math.e)
    assert [row["least_lipschitz"] for row in cli(f"{KNOWN} --max-error {above} --json").json["sizes"]] == [
        0
    ] * 3


def test_the_papers_floor_is_left_out_beyond_the_unit_cube(cli):
    result = cli("floor --dim 100 --entropy 50 --latent 1,10,60 --lipschitz 1 --json")
    assert result.json["sizes"][0]["paper_floor"] is None and "left out" in result.err


def test_floors_from_data_are_in_trainings_units_and_answer_both_questions(cli):
    report = cli("floor data.csv --lipschitz 0.2 --keep 90% --json").json
    assert (report["rows"], report["columns"], report["ignored"]) == (300, 5, ["id", "site"])
    assert [row["latent_dim"] for row in report["sizes"]] == [1, 2, 4]
    assert report["max_error"] == pytest.approx(0.1 * report["total_variance"])
    first = report["sizes"][0]
    assert first["ruled_out"] and report["max_error"] < first["sound_floor"] <= first["floor"]
    assert first["least_lipschitz"] > 0.2
    trained = cli("train data.csv --latent 1 --network pca --scale minmax --json").json
    assert report["total_variance"] == pytest.approx(trained["total_variance"], rel=0.2)
    at_its_k = cli(f"floor data.csv --latent 1 --lipschitz {trained['lipschitz']} --json").json
    assert at_its_k["sizes"][0]["floor"] < trained["error"]


def test_an_assumption_reaches_the_floor(cli):
    np.save("x.npy", np.random.default_rng(0).uniform(size=(400, 5)) ** 3)
    plain, assumed = (
        cli(f"floor x.npy --latent 1 --lipschitz 50 --json {more}").json for more in ("", "--assume gaussian")
    )
    assert assumed["sizes"][0]["floor"] > plain["sizes"][0]["floor"]
    assert assumed["sizes"][0]["floor_kind"] == "estimated"


def test_an_entropy_leaves_the_data_unscaled(cli):
    np.save("x.npy", np.random.default_rng(0).uniform(0, 2, size=(400, 5)))
    report = cli(f"floor x.npy --latent 1 --lipschitz 5 --entropy {5 * math.log(2)} --json").json
    assert report["scale"] == "none" and report["sizes"][0]["floor_kind"] == "proved"
    assert report["sizes"][0]["floor"] == pytest.approx(
        bounds.sharp_floor(5, 1, 5.0, 5 * math.log(2)).item(), rel=1e-3
    )


def test_floors_are_written_beside_a_model_without_touching_it(cli):
    cli("train data.csv --latent 1 --network pca --out out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    printed = cli(f"{KNOWN} --lipschitz 1 --max-error 5 --json --out out --force").json
    assert json.loads(Path("out/floors.json").read_text()) == printed and Path("out/floors.png").exists()
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME names the cache folder on Linux")
@pytest.mark.parametrize("writable", [True, False])
def test_the_program_caches_compilations_where_it_can(tmp_path, writable):
    cache = tmp_path / "cache"
    if not writable:
        cache.write_text("a file, so no folder can be made in it")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_COMP")}
    result = subprocess.run(
        [sys.executable, "-m", "aebound", *f"{KNOWN} --lipschitz 5 --json".split()],
        env=environment | {"XDG_CACHE_HOME": str(cache)},
        capture_output=True,
        text=True,
    )
    note = "Note: The sharp floor holds for any data of this entropy; the paper's, for data in [0, 1].\n"
    assert (result.returncode, result.stderr) == (0, note) and json.loads(result.stdout)["columns"] == 100
    assert any(tmp_path.glob("cache/aebound/jax/*-cache")) == writable


def test_only_a_sound_least_k_is_stated_as_a_fact(cli):
    proved = cli(f"{KNOWN} --max-error 4.5").out
    assert "No decoder below the least K reaches it" in proved and "probably" not in proved
    np.save("x.npy", np.random.default_rng(0).uniform(size=(400, 5)) ** 3)
    command = "floor x.npy --latent 1 --keep 90% --assume gaussian"
    estimated = cli(command).out
    assert "probably misses it" in estimated and "probably needs K" in estimated
    assert "No decoder" not in estimated
    assert "proved or certified" in cli(f"{command} --lipschitz 50").out
