import json

from experiments.benchmarks import features, streaming


def test_a_feature_is_timed_beside_its_peer(tmp_path, capsys):
    features.main(["--quick", "--named", "read parquet", "--out", str(tmp_path)])
    (result,) = json.loads((tmp_path / "features.json").read_text())
    assert min(result["first"], result["again"], result["peer"]) > 0
    assert "| read parquet | 200 × 16 |" in capsys.readouterr().out


def test_a_command_is_measured_on_a_written_file(tmp_path):
    streaming.main(["--quick", "--commands", "floor", "--out", str(tmp_path)])
    floor = json.loads((tmp_path / "npy.json").read_text())["floor"]
    assert floor["rows"] == 5000
    assert floor["peak_gb"] > 0
