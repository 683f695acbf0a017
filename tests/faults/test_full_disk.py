import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import aebound
from aebound import InputError
from aebound.data import write_table
from aebound.data.read.tables import parquet
from aebound.data.stream.stored import StoredRows
from aebound.report import plots
from aebound.report.plots.figures import new_figure
from tests.estimator.samples import EFFORT, frame
from tests.faults.limits import contents, room_for, with_this_checkout

COMMANDS = {
    "floor": "floor data.csv --lipschitz 1 --latent 1 --out out --force",
    "train": "train data.csv --latent 2 --network pca --out out --force",
    "size": "size data.csv --network pca --latent 2,3 --out out --force",
}
PICTURE_BYTES = 50_000


@pytest.fixture(autouse=True)
def quick_plots(monkeypatch):
    picture = plots.png_bytes(new_figure(1, 1)).ljust(PICTURE_BYTES)
    monkeypatch.setattr(plots, "png_bytes", lambda figure: picture)
    monkeypatch.setattr(plots, "plot_floors", lambda report: None)
    monkeypatch.setattr(plots, "plot_sizes", lambda report: None)
    monkeypatch.setattr(plots, "plot_training", lambda report: {"latent": None})


def errors(result):
    return [line for line in result.err.splitlines() if line.startswith("Error")]


@pytest.mark.parametrize("command", COMMANDS)
def test_whichever_file_does_not_fit_the_earlier_results_stay_and_the_answer_is_printed(cli, command):
    again = f"{COMMANDS[command]} --seed 1 --json"
    answer = cli(again.replace("--out out", "--out new")).json
    cli(COMMANDS[command])
    before = contents("out")
    sizes = {len(content) for content in contents("new").values()} - {PICTURE_BYTES * (command != "floor")}
    for room in (0, *(size - 1 for size in sizes)):
        with room_for(room):
            result = cli(again)
        (error,) = errors(result)
        assert "Could not save" in error and "File too large" in error
        assert (result.status, json.loads(result.out), contents("out")) == (2, answer, before)


@pytest.mark.parametrize("command", ["size", "train"])
def test_a_model_is_kept_if_only_its_plots_do_not_fit(cli, command):
    with room_for(PICTURE_BYTES - 1):
        (error,) = errors(cli(COMMANDS[command]))
    assert "and report.json to out, but not" in error and aebound.load("out").n_features_in_ == 5


@pytest.mark.parametrize("command", COMMANDS)
def test_a_failure_to_draw_loses_nothing(cli, monkeypatch, command):
    cli(COMMANDS[command])

    def draw(report):
        assert command == "floor" or aebound.load("out").seed == 1
        raise TypeError("unexpected keyword")

    for name in ("plot_floors", "plot_sizes", "plot_training"):
        monkeypatch.setattr(plots, name, draw)
    result = cli(f"{COMMANDS[command]} --seed 1 --json")
    (error,) = errors(result)
    assert result.status == 2 and error.endswith("could not draw the plots: unexpected keyword.")
    assert result.out.encode() in contents("out").values() and not any(Path("out").glob("*.png"))


def test_training_goes_on_without_checkpoints_and_says_so_once(cli, caplog):
    command = f"train data.csv --latent 2 --effort {EFFORT} --json"
    answer = cli(command).json
    with room_for(0):
        result = cli(f"{command} --out out")
    assert json.loads(result.out) == answer and len(errors(result)) == 1
    assert caplog.text.count("progress cannot be saved") == 1
    assert not any(path.is_file() for path in Path("out").rglob("*"))


def test_saving_in_python_replaces_the_report_and_its_plot_or_nothing(cli):
    cli(COMMANDS["size"])
    Path("out/latent.png").write_bytes(b"mine")
    before, report = contents("out"), aebound.find_latent_size(frame(), latent_dims=[1], network="pca")
    report.save("new")
    with room_for(max(map(len, contents("new").values())) - 1), pytest.raises(InputError, match="too large"):
        report.save("out", overwrite=True)
    assert contents("out") == before
    report.save("out", overwrite=True)
    assert contents("out") == contents("new") | {"latent.png": b"mine"}


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".parquet"])
def test_a_table_that_lacks_its_last_byte_replaces_nothing(tmp_path, suffix):
    path = tmp_path / f"codes{suffix}"
    write_table(path, np.ones((30, 2)))
    before = contents(tmp_path)
    with room_for(path.stat().st_size - 1), pytest.raises(InputError, match="Cannot be written"):
        write_table(path, np.ones((30, 2)))
    assert contents(tmp_path) == before


def test_no_room_for_temporary_files_is_not_blamed_on_the_data(tmp_path):
    pq.write_table(pa.table({"a": np.arange(5000.0)}), tmp_path / "x.parquet")
    batches = parquet._by_bands(pq.ParquetFile(tmp_path / "x.parquet"), 0, 2500, 2)
    with room_for(100), pytest.raises(InputError, match="Set TMPDIR"):
        next(batches)
    copy = StoredRows.copy(np.dtype(float), 1, 0, range(20))
    with room_for(100):
        with pytest.raises(InputError, match="Set TMPDIR"):
            copy.add(range(20), np.arange(20), np.ones((20, 1)), [])
        copy._file.close()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_full_standard_stream(cli, stream):
    np.save("x.npy", frame().to_numpy())
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [sys.executable, "-m", "aebound", "floor", "x.npy", "--lipschitz", "1", "--json"],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: full},
            env=with_this_checkout(PYTHONUNBUFFERED=""),
            text=True,
        )
    if stream == "stdout":
        assert result.returncode == 2
        assert result.stderr.endswith("Error: Could not print the result: No space left on device.\n")
    else:
        assert result.returncode == 0 and json.loads(result.stdout)["notes"]
