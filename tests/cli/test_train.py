import errno
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import aebound
from aebound.errors import TrainingError
from aebound.estimator import fitted
from aebound.jobs import history
from aebound.training import checkpoints
from tests.estimator.samples import EFFORT, NAMES, frame

TRAIN = f"train data.csv --latent 2 --effort {EFFORT}"
QUICK = "train data.csv --latent 2 --network pca"


def names(folder):
    return {"weights" if path.suffix == ".safetensors" else path.name for path in Path(folder).iterdir()}


def test_the_saved_model_reaches_the_reported_error(cli):
    frame(50, seed=1)[NAMES[::-1]].to_csv("test.csv", index=False)
    report = cli(f"{TRAIN} --test test.csv --out out --color site --json").json
    assert names("out") == {"report.json", "model.json", "weights", "learning-curve.png", "latent.png"}
    assert json.loads(Path("out/report.json").read_text()) == report
    model = aebound.load("out")
    assert model.row_errors("test.csv").mean() == pytest.approx(report["error"], rel=1e-5)
    assert model.lipschitz_ == report["lipschitz"] and report["error"] < report["pca_error"] / 2
    assert (report["rows"], report["test_rows"], report["ignored"]) == (300, 50, ["id", "site"])
    assert report["overfitting"] == "no evidence"
    assert report["history"][-1]["train_error"] < report["history"][0]["train_error"]


def test_without_out_the_answer_is_printed_and_nothing_is_written(cli):
    result = cli(QUICK)
    assert names(".") == {"data.csv"} and "not saved" in result.err
    assert "300 rows, 5 columns" in result.out and "'id', 'site'" in result.out and "(standard)" in result.out
    assert "Overfitting: no evidence" in result.out and "summed over features" in result.out
    assert result.out.splitlines()[-1].startswith("At latent size 2")


def test_a_training_error_below_a_proved_floor_is_called_overfit(cli):
    # Nine training rows span eight dimensions, so eight units fit them exactly and new rows hardly at all.
    rng = np.random.default_rng(0)
    np.save("few.npy", rng.uniform(size=(10, 40)))
    np.save("test.npy", rng.uniform(size=(50, 40)))
    report = cli("train few.npy --test test.npy --latent 8 --network pca --entropy 0 --json").json
    assert report["train_error"] < report["floor"] < report["error"]
    assert (report["overfitting"], report["floor_kind"], report["scale"]) == ("overfit", "proved", "none")


def test_method_options_reach_the_method_and_an_ordered_model_lists_its_widths(cli):
    report = cli(f"{QUICK} --method ordered --option weighting=geometric --option rate=0.5 --json").json
    assert report["method_options"].items() >= {"weighting": "geometric", "rate": 0.5}.items()
    assert [row["error"] for row in report["sizes"]] == pytest.approx(
        [row["pca_error"] for row in report["sizes"]], rel=1e-3
    )
    assert len(report["sizes"]) == 2


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--method ordered --option rate=fast", "must be a number"),
        ("--method ordered --option sweep=2", "true or false"),
        ("--option rate=1", "no option 'rate'"),
        ("--color town", "names no column"),
        ("--network conv", "images"),
        ("--latent 100000", "5 columns"),
    ],
)
def test_bad_options_stop_before_anything_is_written(cli, more, message):
    assert cli(f"{TRAIN} --out out {more}").refused(message)
    assert names(".") == {"data.csv"}


def test_a_glitch_stops_it_and_each_named_option_settles_it(cli):
    table = pd.read_csv("data.csv")
    table.loc[7, "flow"] = -9999
    table.to_csv("data.csv", index=False)
    assert cli(QUICK).refused("--missing-value -9999")
    assert cli(f"{QUICK} --missing-value -9999 --json").json["rows"] == 299
    assert cli(f"{QUICK} --keep-outliers --json").json["rows"] == 300
    assert cli(f"{QUICK} --scale robust --json").json["scale"] == "robust"


def test_reading_and_splitting_options_reach_the_library(cli):
    report = cli(f"{QUICK} --drop heat --drop flow,noise --split last --json").json
    assert (report["columns"], report["split"]) == (2, "last")
    assert cli(f"{QUICK} --group id --json").json["split"] == "group"
    assert cli(f"{QUICK} --seed 1 --json").json["error"] != cli(f"{QUICK} --json").json["error"]


def test_force_replaces_our_results_and_nothing_else(cli):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    np.save("images.npy", np.random.default_rng(0).uniform(size=(40, 2, 5)))
    assert cli("train images.npy --latent 2 --network pca --out out").status == 0
    assert "reconstructions.png" in names("out")
    assert cli("train absent.csv --latent 2 --out out").refused("--force")

    assert cli(f"{QUICK} --out out --force").status == 0
    assert names("out") == {"report.json", "model.json", "weights", "latent.png", "notes.txt"}
    assert len(list(Path("out").iterdir())) == 5 and aebound.load("out").n_features_in_ == 5

    Path("out/report.json").write_text('{"mine": true}')
    assert cli(f"{QUICK} --out out --force").refused("not written by aebound")
    assert Path("out/report.json").read_text() == '{"mine": true}'


def test_an_interrupted_run_resumes_to_the_same_result(cli, monkeypatch):
    # So short that the run equals one of its trials, whose checkpoint it must not take for its own.
    command = "train data.csv --latent 2 --effort 0.2 --json --out"
    whole = cli(f"{command} whole").json
    steps, record = [], history.History.record

    def record_and_interrupt_once(self, check):
        steps.append(check.step)
        if len(steps) == 5:
            raise KeyboardInterrupt
        record(self, check)

    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(history.History, "record", record_and_interrupt_once)
    interrupted = cli(f"{command} resumed")
    assert (interrupted.status, interrupted.out) == (130, "") and "resumes" in interrupted.err
    assert names("resumed") == {".aebound-checkpoints"}

    assert cli(f"{command} resumed").json == whole
    assert steps[5] == steps[4] > steps[0]
    assert {path.name for path in Path("resumed").iterdir()} == {
        path.name for path in Path("whole").iterdir()
    }


def test_diverged_training_is_reported_and_is_no_answer(cli, monkeypatch):
    def diverge(*arguments, **settings):
        raise TrainingError("Training diverged.")

    monkeypatch.setattr(fitted, "fit_model", diverge)
    assert cli(f"{TRAIN} --out out") == (1, "", "Error: Training diverged.\n")
    assert names(".") == {"data.csv"}


def test_the_answer_is_shown_even_if_it_cannot_be_written(cli, monkeypatch):
    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    result = cli(f"{QUICK} --out out")
    assert result.status == 2 and "No space left" in result.err and "At latent size 2" in result.out
    assert names("out") == set()


def test_names_stay_text_on_the_terminal(cli):
    frame().assign(**{"[bold]x[/oops] :smile:": "a", "\x1b[2J": "b"}).to_csv("[red]a.csv", index=False)
    result = cli("train [red]a.csv --latent 2 --network pca")
    assert "[red]a.csv" in result.out and "[bold]x[/oops] :smile:" in result.out and "\x1b" not in result.out


@pytest.mark.parametrize("out", ["images", "images/results"])
def test_results_among_the_images_are_not_read_as_data(cli, out):
    Path("images").mkdir()
    for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(40, 2, 5), dtype=np.uint8)):
        Image.fromarray(pixels).save(f"images/{number}.png")
    assert cli(f"train images --latent 2 --network pca --out {out}").status == 0
    written = cli(f"encode {out} images --out codes.csv --json").json
    assert (written["rows"], written["notes"]) == (40, [])
    assert cli(f"encode {out} images/0.png --out one.csv").refused("the folder that holds it")


def test_skipping_the_datas_title_costs_the_test_file_no_row(cli):
    Path("data.csv").write_text("Rig 4\nMonday\n" + frame().to_csv(index=False))
    frame(50, seed=1).to_csv("test.csv", index=False)
    assert cli(f"{QUICK} --skip-rows 2 --test test.csv --json").json["test_rows"] == 50


def test_no_epoch_is_past_the_last_that_was_asked_for(cli):
    report = cli("train data.csv --latent 2 --epochs 3 --json").json
    assert report["history"][-1]["epoch"] == 3 and report["epoch"] <= 3
    assert report["verdict"].startswith(("Epoch 1:", "Epoch 2:", "Epoch 3:"))


def test_nearly_all_of_the_variance_is_not_called_all(cli):
    rng = np.random.default_rng(0)
    np.save("x.npy", rng.uniform(size=(300, 1)) + 1e-3 * rng.normal(size=(300, 5)))
    text = cli("train x.npy --latent 2 --network pca").out
    assert "model keeps 99.999%" in text and "PCA keeps 99.999%" in text and "100.0" not in text
