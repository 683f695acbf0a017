import json

import numpy as np
import pytest

from aebound.data import synthetic
from experiments.ordered import dimensions, embeddings, problems, widths
from experiments.ordered.report import least_widths_figure
from experiments.ordered.runs import Runs


def test_quick_curves_beat_pca_on_the_s_curve_and_resume_without_training(tmp_path, capsys, shows_data):
    arguments = ["--quick", "--effort", "0.05", "--out", str(tmp_path)]
    widths.main(arguments)
    first = (tmp_path / "widths.json").read_text()
    result = json.loads(first)["s-curve"]
    assert result["ordered"]["linear"][1] < 0.9 * result["pca"][1]
    assert result["ordered"]["linear"] != result["ordered"]["geometric, swept"]
    assert shows_data(tmp_path / "widths.png")

    assert "training" in capsys.readouterr().out
    widths.main([*arguments, "--resume"])
    assert "training" not in capsys.readouterr().out
    assert (tmp_path / "widths.json").read_text() == first


def test_images_with_more_disks_need_more_units(tmp_path):
    problem = problems.mixed_disks(1000, 0)
    counted = widths.least_widths(Runs(problem, tmp_path, "pca", 1.0, 0), max_error=40)
    assert sum(rows.sum() for rows in counted.values()) == 100
    assert counted[1][1:].sum() / counted[1].sum() > 0.5 > counted[4][1:].sum() / counted[4].sum()
    assert len(least_widths_figure(counted).axes[0].lines) == 4


def test_quick_table_of_dimensions(tmp_path):
    dimensions.main(["--quick", "--out", str(tmp_path)])
    assert "| S-curve | 2 | 2 | 2 | 3 |" in (tmp_path / "dimensions.md").read_text()


def test_embeddings_are_written_as_decoded_at_each_width(tmp_path, monkeypatch):
    # PCA as the network needs no training, and must then match the script's own PCA.
    start = Runs.start
    monkeypatch.setattr(Runs, "start", lambda problem, name, options, _: start(problem, name, options, "pca"))
    np.save(tmp_path / "clip.npy", synthetic.smooth_manifold(500, 0, 3, 8).values)
    embeddings.main(["--quick", "--embeddings", str(tmp_path / "clip.npy"), "--out", str(tmp_path)])
    result = json.loads((tmp_path / "embeddings.json").read_text())
    assert result["label"] == "clip"
    assert result["ordered"]["linear"] == pytest.approx(result["pca"], rel=0.01)
    with np.load(tmp_path / "decoded.npz") as decoded:
        for width in (1, 2, 4):
            error = np.square(decoded[f"width_{width}"] - decoded["original"]).sum(axis=1).mean()
            assert error == pytest.approx(result["ordered"]["linear"][width], rel=1e-3)


def test_the_real_dsprites_file_is_read_and_the_stand_in_is_labelled(tmp_path):
    images = np.random.default_rng(0).integers(0, 2, (30, 64, 64), dtype=np.uint8)
    np.savez(tmp_path / "dsprites.npz", imgs=images)
    real = problems.sprites(20, 0, tmp_path / "dsprites.npz")
    assert (real.label, real.values.shape) == ("dSprites", (20, 64, 64))
    assert "stand-in" in problems.sprites(20, 0).label
