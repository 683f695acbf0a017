"""How long an export takes, and how fast onnxruntime runs the file beside the model's own methods."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from aebound import Autoencoder, ReadOptions, read_data
from experiments.common import make_parser, write_table

HEADINGS = (
    "model",
    "export, s",
    "file, MB",
    "largest difference",
    "batch",
    "`transform`",
    "the encoder alone",
    "all three methods",
    "the whole file",
)


def cases(count):
    """Each model's name, its arguments and its rows: eight factors, bent and with noise."""
    rng = np.random.default_rng(0)

    def rows(width):
        clean = np.tanh(rng.normal(size=(count, 8)) @ rng.normal(0, 0.4, (8, width)))
        return (clean + rng.normal(0, 0.05, clean.shape)).astype(np.float32)

    table = rows(30)
    yield "dense, 30 columns", {}, read_data(table), table
    gappy = np.where(rng.random(table.shape) < 0.1, np.nan, table)
    yield "the same, a tenth masked", {}, read_data(gappy, ReadOptions(missing="mask")), gappy
    vectors = rows(384)
    yield "dense, 384 columns", {}, read_data(vectors), vectors
    images = rows(784)
    yield "conv, 28 × 28", {"network": "conv"}, read_data(images.reshape(-1, 28, 28)), images


def microseconds_per_row(function, rows, seconds):
    """In CPU time, summed over threads, after one call to warm up."""
    function(rows)
    started, calls = time.process_time(), 0
    while (spent := time.process_time() - started) < seconds:
        function(rows)
        calls += 1
    return f"{1e6 * spent / calls / len(rows):,.1f}"


def all_methods(model, rows):
    return model.inverse_transform(model.transform(rows)), model.row_errors(rows)


def runner(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Its threads spin while they wait, which would count as CPU time.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda rows: session.run(None, {"rows": rows})


def measured(name, model, rows, folder, seconds):
    from onnx.utils import extract_model

    whole, half = folder / "model.onnx", folder / "encoder.onnx"
    started = time.process_time()
    model.to_onnx(whole, overwrite=True)
    export = time.process_time() - started
    extract_model(whole, half, ["rows"], ["codes"])
    run = runner(whole)
    difference = np.abs(run(rows[:1000])[0] - model.transform(rows[:1000])).max()
    facts = [name, f"{export:.1f}", f"{whole.stat().st_size / 1e6:.2f}", f"{difference:.0e}"]
    ways = (model.transform, runner(half), partial(all_methods, model), run)
    for batch in (rows[:1], rows[:1000]):
        yield [*facts, f"{len(batch):,}", *(microseconds_per_row(way, batch, seconds) for way in ways)]
        facts = [""] * len(facts)


def main(arguments=None):
    options = make_parser("export", __doc__).parse_args(arguments)
    table = []
    with tempfile.TemporaryDirectory() as folder:
        for name, given, data, rows in cases(200 if options.quick else 5000):
            # The time depends on the network's shape, and not on how long it was trained.
            model = Autoencoder(8, epochs=1, **given).fit(data)
            table += measured(name, model, rows, Path(folder), 0.01 if options.quick else 0.3)
    write_table(options.out / "speed.md", HEADINGS, table)


if __name__ == "__main__":
    main()
