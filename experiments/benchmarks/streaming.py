"""Peak resident memory of each command on a file that is too large to hold.

The rows lie near a curved sheet of four dimensions, and are sorted along one of them.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from aebound.data import table_writer
from experiments.common import make_parser, write_json

COMMANDS = {
    "floor": "floor {data} --lipschitz 10",
    "train": "train {data} --latent 4 --epochs 1 --out {model} --force",
    "encode": "encode {model} {data} --out {codes} --force",
    "size": "size {data} --keep 95%",
}
SHOWN = ("rows", "split", "latent_dim", "pca_latent_dim", "kept")
_PART_VALUES = 2**24


def parts(rows: int, columns: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    bend, lift = rng.normal(0, 1.5, (4, 32)), rng.normal(0, 0.25, (32, columns)).astype(np.float32)
    step = _PART_VALUES // columns
    for start in range(0, rows, step):
        positions = np.arange(start, min(start + step, rows)) / rows
        factors = np.column_stack([positions, rng.random((len(positions), 3))]) * 2 - 1
        noise = rng.random((len(positions), columns), np.float32)
        yield np.sin(factors @ bend).astype(np.float32) @ lift + 0.1 * noise


def write(path: Path, rows: int, columns: int) -> None:
    with table_writer(path, [f"x{j}" for j in range(columns)]) as add_rows:
        for part in parts(rows, columns):
            add_rows(part, None)


def peak_bytes(usage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(arguments: list[str], environment: dict | None = None) -> dict:
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "aebound", *arguments, "--json"], stdout=subprocess.PIPE, env=environment
    ) as run:
        printed = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise SystemExit(f"aebound {' '.join(arguments)} failed.")
    report = json.loads(printed)
    peak = peak_bytes(usage)
    shown = {name: report[name] for name in SHOWN if name in report}
    return {"peak_gb": round(peak / 1e9, 2), "seconds": round(time.perf_counter() - started, 2), **shown}


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("streaming", __doc__)
    parser.add_argument("--format", choices=("npy", "parquet"), default="npy")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=1024)
    parser.add_argument("--commands", nargs="*", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--keep", type=Path, help="keep the file and the model here, and reuse them")
    options = parser.parse_args(arguments)
    rows, columns = (5000, 16) if options.quick else (options.rows, options.columns)

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        data = folder / f"{rows}x{columns}.{options.format}"
        if not data.exists():
            write(data, rows, columns)
        paths = {"data": data, "model": folder / f"{data.name}-model", "codes": folder / "codes.parquet"}
        results = {"file_gb": round(data.stat().st_size / 1e9, 2), "rows": rows, "columns": columns}
        for name in options.commands:
            results[name] = measure([word.format(**paths) for word in COMMANDS[name].split()])
            print(name, results[name], flush=True)
    write_json(options.out / f"{options.format}.json", results)


if __name__ == "__main__":
    main()
