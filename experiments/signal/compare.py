"""The signal size of tables whose true size is known, beside other estimates. A stopped run resumes."""

import json
import time

import numpy as np
from scipy.signal import lfilter

import aebound
from experiments.common import make_parser, write_json
from experiments.signal.peers import linear_counts, neighbour_counts
from experiments.signal.sets import case

# The rule was chosen on sets with numbers below 50.
_FIRST = 1000


def is_close(found, size):
    return found is not None and abs(found - size) <= max(1, 0.2 * size)


def with_shared_noise(table, correlation):
    """The table's signal, with noise that neighbouring columns share."""
    noise = np.random.default_rng(0).normal(size=(table.rows, table.columns))
    noise = lfilter([1], [1, -correlation], noise, axis=1)
    clean = table._replace(noise="Gaussian", noise_share=0).values()
    return np.sqrt(1 - table.noise_share) * clean + np.sqrt(table.noise_share) * noise / noise.std()


def ours(x, counts, effort):
    started = time.perf_counter()
    scale = "counts" if counts else None
    report = aebound.find_latent_size(x, "signal", scale=scale, keep_outliers=True, effort=effort)
    return {"aebound": report.signal_dim, "seconds": round(time.perf_counter() - started)}


def peers(x, counts, curved):
    if counts:
        depths = x.sum(axis=1, keepdims=True)
        x = np.log1p(x / depths * np.median(depths))
    return {"peers": linear_counts(x) | (neighbour_counts(x) if curved else {})}


def summary(results):
    """For the linear and the curved sets: how often each estimate is close, and its mean miss."""
    lines = ["| sets | estimate | close | mean miss |", "|---|---|---|---|"]
    for kind, curved in (("linear", False), ("curved", True)):
        chosen = [each for each in results if each["curved"] == curved]
        found = [{"aebound": each.get("aebound"), **each.get("peers", {})} for each in chosen]
        for name in found[0] if found else ():
            pairs = [(one.get(name), each["size"]) for one, each in zip(found, chosen, strict=True)]
            # An estimate that cannot tell is counted as 0.
            miss = np.mean([abs((value or 0) - size) for value, size in pairs])
            close = sum(is_close(*pair) for pair in pairs)
            lines.append(f"| {kind} | {name} | {close} of {len(pairs)} | {miss:.2f} |")
    return "\n".join(lines)


def main(arguments=None):
    parser = make_parser("signal", __doc__)
    parser.add_argument("--sets", type=int, default=42)
    parser.add_argument("--only", choices=["aebound", "peers"], help="leave the other side for a later run")
    parser.add_argument("--shared-noise", type=float, help="the correlation of neighbouring columns' noise")
    options = parser.parse_args(arguments)
    results = []
    for number in range(_FIRST, _FIRST + (1 if options.quick else options.sets)):
        table, shared = case(number), options.shared_noise
        table = table._replace(rows=200, columns=30, size=2) if options.quick else table
        path = options.out / f"{number}{'-quick' * options.quick}{f'-shared-{shared}' * bool(shared)}.json"
        result = json.loads(path.read_text()) if path.exists() else table._asdict() | {"curved": table.curved}
        if missing := ({options.only} if options.only else {"aebound", "peers"}) - result.keys():
            x = with_shared_noise(table, shared) if shared else table.values()
            counts = table.noise == "Poisson" and not shared
            result |= ours(x, counts, 0.05 if options.quick else 1) if "aebound" in missing else {}
            result |= peers(x, counts, table.curved) if "peers" in missing else {}
            write_json(path, result)
        results.append(result)
    print(summary(results))
    for result in results:
        if not is_close(result.get("aebound"), result["size"]):
            print("missed:", result)


if __name__ == "__main__":
    main()
