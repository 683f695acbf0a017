"""How often `OverfitMonitor` raises a false alarm from validation errors, and how late a true one comes."""

from functools import partial

import numpy as np

from aebound import OverfitMonitor
from experiments.common import kept_json, make_parser, write_table
from experiments.own.real_curves import RUNS, learning_curve
from experiments.own.rows import add_data_option
from experiments.own.simulated_curves import KINDS, TURN, curves

# The number of validations in a run, and of healthy and of overfitting runs of each kind.
LENGTHS = {30: (200, 40), 200: (60, 20), 3000: (8, 4)}
RISE = 0.6
# The thresholds were chosen on other seeds.
_SEED = 3


def first_alarm(training, validation):
    """The first epoch with an alarm, even one that would be taken back; or None."""
    monitor = OverfitMonitor()
    verdicts = (monitor.update(t, validation_error=v) for t, v in zip(training, validation, strict=True))
    return next((verdict.epoch for verdict in verdicts if verdict.rising), None)


def simulated(kind, lengths):
    rng, false_alarms, shares = np.random.default_rng([_SEED, *kind.encode()]), [], []
    for count, (healthy, overfitting) in lengths.items():
        alarms = sum(first_alarm(*curves(kind, count, rng)) is not None for _ in range(healthy))
        false_alarms.append(f"{alarms} of {healthy}")
        shares += [
            (first_alarm(*curves(kind, count, rng, RISE)) or np.inf) / count for _ in range(overfitting)
        ]
    missed = f"{np.isinf(shares).sum()} of {len(shares)}"
    delay = np.median([share for share in shares if share < np.inf] or [np.nan]) - TURN
    return [kind, *false_alarms, missed, f"{delay:.0%}"]


def real(name, curve):
    errors = curve["validation"]
    alarms = [first_alarm(curve[loss], errors) for loss in ("mean", "last")]
    at_alarm = f"{errors[alarms[0] - 1]:.3g}" if alarms[0] else ""
    least, last = f"{min(errors):.3g} at {np.argmin(errors) + 1}", f"{errors[-1]:.3g} at {len(errors)}"
    return [name, least, last, *(alarm or "none" for alarm in alarms), at_alarm]


def main(arguments=None):
    options = add_data_option(make_parser("own", __doc__)).parse_args(arguments)
    lengths = {30: (2, 1)} if options.quick else LENGTHS
    headings = ["curve", *(f"false alarms, {count:,} epochs" for count in lengths), "missed", "delay"]
    write_table(options.out / "monitor-simulated.md", headings, [simulated(kind, lengths) for kind in KINDS])
    if options.quick:
        return
    lines = [
        real(
            name, kept_json(options.out / f"curve-{number}.json", partial(learning_curve, run, options.data))
        )
        for number, (name, run) in enumerate(RUNS.items())
    ]
    headings = ["run", "least", "last", "alarm", "alarm, from the last batch's loss", "error at the alarm"]
    write_table(options.out / "monitor-real.md", headings, lines)


if __name__ == "__main__":
    main()
