"""Time each feature at a base size, at ten times the rows and at ten times the columns, beside its peer."""

import resource
import tempfile
from importlib import import_module
from pathlib import Path

from experiments.benchmarks.measuring import in_fresh_process, run_module, timed
from experiments.benchmarks.page import SIZES
from experiments.common import peak_bytes

# Imported only in the processes that time a case.
_CASES = "experiments.benchmarks.feature_cases"
_SECONDS_OF_REPEATS, _LONGEST_REPEATED = 0.2, 2.0


def run(group, options):
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, name, (rows, columns) in _apart(list_cases, group):
            if options.named not in name:
                continue
            if options.quick:
                rows, columns = min(rows, 200), min(columns, 16)
            result = {"name": name, "shape": (rows, columns)}
            for size in ["base"] if options.quick else options.sizes:
                more_rows, more_columns = SIZES[size]
                # One row stands for a case that does not grow with the rows.
                if rows > 1 or more_rows == 1:
                    result[size] = run_case(number, (rows * more_rows, columns * more_columns), Path(scratch))
            results.append(result)
    return results


def run_case(number, shape, folder):
    if (words := _apart(prepare_case, number, shape, folder)) is None:
        return _apart(time_case, number, shape, folder)
    return run_module("aebound", *words, "--json")[0] | {"again": None, "peer": None}


def _apart(function, *arguments):
    return in_fresh_process(f"{__name__}:{function.__name__}", *arguments, preload=_CASES)


def list_cases(group):
    cases = enumerate(import_module(_CASES).CASES)
    return [(number, case.name, case.shape) for number, case in cases if case.group == group]


def prepare_case(number, shape, folder):
    """Write the case's files. A command's words are returned."""
    cases = import_module(_CASES)
    return cases.CASES[number].prepare(cases.Inputs(folder, *shape))


def time_case(number, shape, folder):
    cases = import_module(_CASES)
    idle = peak_bytes(resource.getrusage(resource.RUSAGE_SELF))
    ours, peer = cases.CASES[number].calls(cases.Inputs(folder, *shape))
    first, again = timings(ours)
    peak = peak_bytes(resource.getrusage(resource.RUSAGE_SELF)) - idle
    return {"seconds": first, "peak": peak, "again": again, "peer": peer and min(filter(None, timings(peer)))}


def timings(function):
    """The first call's seconds, and the best of the later ones, of which a long call has none."""
    times = []
    while not times or (times[0] < _LONGEST_REPEATED and sum(times[1:]) < _SECONDS_OF_REPEATS):
        times.append(timed(function)[0])
    return times[0], min(times[1:], default=None)
