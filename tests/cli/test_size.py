import json
from pathlib import Path

import numpy as np
import pytest

import aebound
from aebound._util.wording import rounded_percent
from aebound.report.findings import SizeResult
from aebound.report.tables import around, number, share_kept
from tests.estimator.samples import EFFORT, frame

SIZE = f"size data.csv --keep 90% --effort {EFFORT}"


def test_the_answer_the_report_and_the_model_agree(cli):
    frame(50, seed=1).to_csv("test.csv", index=False)
    result = cli(f"{SIZE} --test test.csv --out out --missing-value -9999")
    report = json.loads(Path("out/report.json").read_text())
    assert report["latent_dim"] < report["pca_latent_dim"]
    assert f"is {report['latent_dim']}" in result.out.splitlines()[-1]
    marked = [line.split()[0] for line in result.out.splitlines() if line.rstrip().endswith("answer")]
    assert marked == [str(report["latent_dim"])]
    assert f"network of size {report['latent_dim']}, test error {number(report['error'])}" in result.out
    assert all(share in result.out for share in ("90%", "95%", "99%", "99.9%"))
    assert max(len(line) for line in result.out.splitlines() if "%" in line and "  " in line) <= 80
    assert Path("out/sizes.png").exists() and not Path("out/.aebound-checkpoints").exists()

    model = aebound.load("out")
    assert model.row_errors("test.csv").mean() == pytest.approx(report["error"], rel=1e-4)
    assert model.read(frame(3).assign(flow=[3, -9999, 3])).dropped_rows == (1,)

    for row in report["sizes"]:
        written = cli(f"encode out test.csv --latent {row['latent_dim']} --out codes.csv --force --json").json
        assert written["latent_dim"] == row["latent_dim"]
        assert written["error"] == pytest.approx(row["error"], rel=1e-3, abs=1e-9)


def test_floors_of_zero_are_not_printed_and_a_bracket_is_shown_as_one(cli):
    np.save("x.npy", np.random.default_rng(0).normal(size=(300, 40)))
    command = "size x.npy --network pca --keep 50%"
    report, text = cli(f"{command} --json").json, cli(command).out
    floors = [row["floor"] for row in report["sizes"]]
    lines = [line for line in text.splitlines() if " PCA  " in line and "%" in line]
    assert 0 in floors and [len(line.split()) > 6 for line in lines] == [floor > 0 for floor in floors]
    assert f"33 to {report['sizes_for'][0]['pca_latent_dim']}" in text
    assert len(cli(f"{command} --answer-only --json").json["sizes"]) < len(floors)


def test_no_size_is_an_answer_and_an_earlier_model_does_not_outlive_it(cli):
    np.save("x.npy", np.random.default_rng(0).uniform(size=(300, 5)))
    cli("train x.npy --latent 2 --network pca --out out")
    command = "size x.npy --entropy 0 --lipschitz 0.01 --max-error 0.1 --latent 1,2"
    report = cli(f"{command} --json --out out --force").json
    assert report["latent_dim"] is None and report["reason"]
    assert [(row["removed"], row["error"]) for row in report["sizes"]] == [(True, None)] * 2
    assert {path.name for path in Path("out").iterdir()} == {"report.json", "sizes.png"}
    assert cli(command).out.count("ruled out") >= 2


def test_a_long_table_keeps_the_answers_neighbours_and_each_doubling():
    rows = [SizeResult(size, None, None, None, 0.0) for size in range(1, 101)]
    shown = [row.latent_dim for row in around(rows, [21, None, 87])]
    assert shown == [1, 2, 4, 8, 16, 19, 20, 21, 22, 23, 32, 64, 87, 100]
    assert around(rows[:16], [3]) == rows[:16]


def test_numbers_keep_the_digits_that_matter():
    values = (None, 0, 0.5, 0.012345, 12345.6, 3e-9)
    assert [number(value) for value in values] == ["-", "0", "0.5000", "0.01235", "12,346", "3e-09"]
    assert [share_kept(error, 10) for error in (0.5, 0.004, 20)] == ["95.0%", "99.960%", "-100.0%"]


def test_a_share_never_rounds_up_to_what_it_misses():
    shares = (0.5, 0.999978, 1 - 1e-12, 1.0)
    assert [rounded_percent(share, 2) for share in shares] == ["50.00%", "99.998%", ">99.99999%", "100.00%"]
    assert rounded_percent(0.9498, short_of=0.95) == "94.98%"
    assert [share_kept(error, 10) for error in (1e-12, 1e-17, 0)] == [">99.99999%", "100.0%", "100.0%"]


def test_the_returned_model_is_named_with_its_own_error(cli):
    command = "size data.csv --keep 90% --network pca"
    report, lines = cli(f"{command} --json").json, cli(command).out.splitlines()
    size, error = report["latent_dim"], number(report["error"])
    (marked,) = (line.split() for line in lines if line.rstrip().endswith("answer"))
    assert (marked[0], marked[1], marked[3]) == (str(size), "PCA", error)
    assert any(line.startswith(f"Model: plain PCA of size {size}, test error {error}") for line in lines)
    assert "Closest model: plain PCA of size 1," in cli(f"{command} --latent 1").out
