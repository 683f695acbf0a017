import gzip
import struct
from datetime import date
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

from experiments.benchmarks import __main__ as benchmarks
from experiments.benchmarks import feature_cases, features, measuring, page, races, streaming

RACE = {"name": "a race", "ours": [1, 2, 4], "peer": [8, 4, 12], "ours_found": ["17"], "peer_found": ["19"]}
MACHINE = {
    "date": "2001-02-03",
    "processor": "Z80",
    "cores": 1,
    "accelerator": "none",
    "versions": {"jax": "0"},
}


def quick(*words):
    return benchmarks.parse_options(["--quick", "--repeats", "1", *words, "--only"])


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """A page and its results, away from the committed ones. Every group then gives `RACE` at once."""
    monkeypatch.setattr(benchmarks, "RESULTS", tmp_path / "results.json")
    monkeypatch.setattr(benchmarks, "PAGE", tmp_path / "page.md")
    results = {
        name: {"machine": MACHINE, "rows": [RACE | {"name": f"old {name}"}]} for name in ("size", "bounds")
    }
    benchmarks.store(results)
    monkeypatch.setattr(
        benchmarks, "in_fresh_process", lambda _, *group: [RACE] if group else measuring.describe_machine()
    )
    return results


def test_the_committed_page_is_written_from_the_committed_results():
    written = page.render(benchmarks.stored())
    assert benchmarks.PAGE.read_text("utf-8") == written, "Run python -m experiments.benchmarks --only"


def test_a_group_is_rerun_alone_and_stored_with_its_machine(earlier):
    benchmarks.main(["--only", "bounds"])
    results, text = benchmarks.stored(), benchmarks.PAGE.read_text("utf-8")
    assert results["size"] == earlier["size"]
    assert results["bounds"]["rows"] == [RACE]
    assert "| old size |" in text and "| a race |" in text and "old bounds" not in text
    assert "| `size` | 2001-02-03 | Z80 | 1 | none | jax 0 |" in text
    assert f"| `bounds` | {date.today()} |" in text and f"jax {version('jax')}" in text
    assert "Not measured: `curve`, `table`," in text


@pytest.mark.parametrize("trial", [["--quick"], ["--named", "race"]])
def test_a_trial_is_printed_and_not_stored(trial, earlier, capsys):
    text = benchmarks.PAGE.read_text("utf-8")
    benchmarks.main([*trial, "--only", "bounds"])
    assert "| a race |" in capsys.readouterr().out
    assert (benchmarks.stored(), benchmarks.PAGE.read_text("utf-8")) == (earlier, text)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [([], "need --mnist"), (["--mnist", "nowhere"], "need --mnist"), (["--repeats", "0"], "at least 1")],
)
def test_a_run_that_cannot_finish_does_not_start(words, complaint, capsys):
    with pytest.raises(SystemExit):
        benchmarks.parse_options(words)
    assert complaint in capsys.readouterr().err


def test_a_ratio_is_the_peers_time_over_ours():
    assert page.race_table([RACE]).endswith("| a race | 3 | 2 s | 8 s | 3× (2 to 8) | 17 | 19 |")
    base = {"seconds": 1, "peak": 5e6, "again": 0.5, "peer": 0.1}
    long = {"seconds": 1234, "peak": 2e9, "again": None, "peer": 2468}
    table = page.feature_table([{"name": "f", "shape": [2000, 8], "base": base, "columns": long}])
    assert table.endswith("| f | 2,000 × 8 | 1 s, 5 MB | 0.5 s | 0.1 s | 0.2× |  | 1230 s, 2.00 GB; 2× |")


def test_the_sides_take_turns_and_each_keeps_its_own_time(monkeypatch):
    ticks = []
    monkeypatch.setattr(measuring.time, "perf_counter", lambda: sum(ticks))
    result = races.Race("r", lambda: ticks.append(1), lambda: ticks.append(5) or "found").run(2)
    assert ticks == [1, 5, 1, 5]
    assert result == {"name": "r", "ours": [1, 1], "peer": [5, 5], "ours_found": [], "peer_found": ["found"]}


def test_the_races_against_scipy_do_the_same_work():
    (entropy,) = races.run("kernel", quick())
    assert entropy["ours_found"] == entropy["peer_found"] != []
    # SciPy's side checks that it found its roots.
    assert next(races.bound_races(quick())).run(1)["name"] == "1,000 values of F* in float32"


@pytest.mark.torch
@pytest.mark.parametrize(("group", "unit"), [("steps", "GFLOPS"), ("blae", "recall"), ("curve", ", ")])
def test_both_sides_of_a_race_against_pytorch_report(group, unit, tmp_path, request):
    torch = pytest.importorskip("torch")
    # The peer switches this on for the whole process, where Hypothesis needs it off.
    request.addfinalizer(lambda: torch.set_flush_denormal(False))
    rng = np.random.default_rng(0)
    for part in ("train", "t10k"):
        pixels = rng.integers(0, 16, (40, 2), np.uint8) @ rng.integers(0, 8, (2, 784), np.uint8)
        images = gzip.compress(struct.pack(">4I", 0x803, 40, 28, 28) + pixels.tobytes())
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(images)
    rows = races.run(group, quick("--mnist", str(tmp_path)))
    assert {unit in row[side][0] for row in rows for side in ("ours_found", "peer_found")} == {True}


def test_every_feature_belongs_to_a_group_on_the_page():
    assert {case.group for case in feature_cases.CASES} == set(page.SECTIONS["features"].groups)


def test_a_feature_is_timed_at_each_size_beside_its_peer(monkeypatch):
    shapes, options = [], benchmarks.parse_options(["--named", "read parquet", "--only"])

    def here(function, *arguments):
        if function is features.list_cases:
            return [(number, name, (20, 8)) for number, name, _ in function(*arguments)]
        shapes.append(arguments[1])
        return function(*arguments)

    monkeypatch.setattr(features, "_apart", here)
    monkeypatch.setattr(features, "_SECONDS_OF_REPEATS", 1e-9)
    (row,) = features.run("read", options)
    assert list(dict.fromkeys(shapes)) == [(20, 8), (200, 8), (20, 80)]
    assert all(row[size]["again"] and row[size]["peer"] for size in page.SIZES)


@pytest.mark.parametrize(("suffix", "read"), [("npy", np.load), ("parquet", pd.read_parquet)])
def test_the_streamed_file_holds_every_part(suffix, read, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_PART_VALUES", 12)
    streaming.write(tmp_path / f"rows.{suffix}", 10, 3)
    assert np.array_equal(read(tmp_path / f"rows.{suffix}"), np.vstack(list(streaming.parts(10, 3))))


def test_a_command_is_measured_in_bytes_and_with_no_compilation_cache(monkeypatch):
    monkeypatch.setenv("JAX_ENABLE_COMPILATION_CACHE", "true")
    assert measuring.in_fresh_process("os:getenv", "JAX_ENABLE_COMPILATION_CACHE") == "false"
    (row,) = streaming.run("npy", quick("--named", "floor"))
    assert (row["name"], row["file"]) == ("`aebound floor rows.npy --lipschitz 10`", 5000 * 16 * 4 + 128)
    assert 5e7 < row["peak"] < 5e10
