"""Split rows into training, validation and test rows, so that held-out error is not flattered."""

from dataclasses import dataclass

import numpy as np

from aebound._util.wording import column_phrase, counted, spellings
from aebound.data.dataset import Dataset
from aebound.data.split.dependence import rows_look_dependent
from aebound.data.split.drift import drifts
from aebound.data.split.repeats import repeats_are_not_chance
from aebound.data.split.units import MAX_HELD_OUT_ROWS, Copies, Units, blocks_of, find_units
from aebound.errors import InputError

SPLITS = ("auto", "random", "blocks", "last")
_VALIDATION_SHARE = 0.1
_MIN_TRAINING_UNITS = 2


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted row indices for each side.

    Attributes:
        test: The rows that are only reported on.
        folds: Pairs of training and validation rows. Each pair covers all the other rows, unless `forward`.
        units: An integer for each row of the data set, shared by copies, a block or a group. No
            unit lies on two sides, and standard errors are taken over units.
        kind: ``random``, ``blocks``, ``last`` or ``group``.
        independent: Whether the rows can be taken as independent draws, as a certified floor needs.
            Never if `forward`: the earliest rows are no fair sample of all the rows.
        notes: Sentences to show beside the answer.
        forward: Whether every fold trains on earlier rows only, and the test rows are the latest.
        drifts: Whether those later rows differ from the earlier ones.
        copies: The rows' copies and near-copies.
        identifier: The column that gave the groups, if the user named none.
    """

    test: np.ndarray
    folds: tuple[tuple[np.ndarray, np.ndarray], ...]
    units: np.ndarray
    kind: str
    independent: bool
    notes: tuple[str, ...]
    forward: bool
    drifts: bool
    copies: Copies
    identifier: str | None


def split_rows(
    dataset: Dataset, *, seed: int, how: str = "auto", test_share: float = 0.15, folds: int = 1
) -> Split:
    """Set test rows aside, then split the rest once (``folds=1``) or for cross-validation.

    With ``how="auto"``, groups are kept whole: the data set's, or those of an identifier that repeats. Rows
    in time order give their last rows, a sorted file gives interleaved blocks, and any other random rows.
    """
    _check_arguments(dataset, seed, how, test_share, folds)
    needed = (test_share > 0) + max(folds, _MIN_TRAINING_UNITS + 1)
    units = find_units(dataset, how, needed)
    kind, labels, sizes = units.kind, units.labels, np.bincount(units.labels)
    if len(sizes) < needed:
        found = counted(len(sizes), "group" if kind == "group" else "distinct row")
        fix = "Use another --group, or none" if kind == "group" else "Give it more data"
        raise InputError(f"The data has {found}, and holding some out needs at least {needed}. {fix}.")

    rng = np.random.default_rng(seed)
    rest = np.arange(len(sizes))
    # The test rows do not follow the seed: runs are then comparable, and none trains on another's test rows.
    test_rng = np.random.default_rng(0)
    test = _hold_out(rest, units, test_share, test_rng, leave=needed - 1) if test_share else rest[:0]
    rest = np.setdiff1d(rest, test, assume_unique=True)
    if folds == 1:
        validations = [_hold_out(rest, units, _VALIDATION_SHARE, rng, leave=_MIN_TRAINING_UNITS)]
    elif units.forward:
        # The later half, so that even the first fold has half of the rows to train on.
        later = rest[max(len(rest) // 2, _MIN_TRAINING_UNITS) :]
        validations = np.array_split(later, min(folds, len(later)))
    else:
        # Dealing from each stretch of the file in turn, or the largest units first, keeps the folds even.
        rounds = np.arange(len(rest)) // folds if kind == "blocks" else -sizes[rest]
        order = rest[np.lexsort((rng.permutation(len(rest)), rounds))]
        validations = [order[fold::folds] for fold in range(folds)]

    def rows_of(chosen: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(labels, chosen))

    trainings = [
        rest[rest < each.min()] if units.forward else np.setdiff1d(rest, each) for each in validations
    ]
    drifting = units.forward and _drifts(units, int((test if len(test) else validations[-1]).min()))
    # A few repeats happen by chance. Many are copies, and would overstate the size of the sample.
    many_repeats = units.copies.radius > 0 or units.copies.count < 0.99 * len(labels)
    clustered = kind == "blocks" or (kind == "group" and len(sizes) < len(labels))
    return Split(
        test=rows_of(test),
        folds=tuple(
            (rows_of(training), rows_of(each)) for training, each in zip(trainings, validations, strict=True)
        ),
        units=labels,
        kind=kind,
        independent=not (units.dependent or units.related or many_repeats or clustered or units.forward)
        and not repeats_are_not_chance(dataset.values),
        notes=(
            *_notes(units, how, len(test)),
            *(_copy_notes(units) if many_repeats and kind != "group" else ()),
        ),
        forward=units.forward,
        drifts=drifting,
        copies=units.copies,
        identifier=units.identifier,
    )


def held_out_units(given: Dataset, group: str | int | None) -> np.ndarray:
    """What standard errors are taken over in a file of test rows: its groups, its blocks or its rows."""
    if group is not None and given.extras is not None:
        for name in spellings(str(group)):
            if name in given.ignored:
                return given.extras[name].str.strip().factorize()[0]
    ids = Copies.of(given.values).families
    return blocks_of(ids) if rows_look_dependent(given.values[np.unique(ids, return_index=True)[1]]) else ids


def _hold_out(
    among: np.ndarray, units: Units, share: float, rng: np.random.Generator, leave: int
) -> np.ndarray:
    """Choose about `share` of the rows of these units, in whole units, and leave at least `leave` units."""
    sizes = np.bincount(units.labels)
    rows = sizes[among].sum()
    quota = min(max(1, round(share * rows)), MAX_HELD_OUT_ROWS)
    most = len(among) - leave
    if units.kind == "blocks":
        count = int(np.clip(round(quota * len(among) / rows), 1, most))
        count -= count > 1 and count * sizes[among].max() > MAX_HELD_OUT_ROWS
        # One block from each stretch of the file, so that a sorted file keeps its classes on every side.
        chosen = np.array([rng.choice(stretch) for stretch in np.array_split(among, count)])
        return _without_whole_classes(chosen, among, units)
    order = among[::-1] if units.forward else rng.permutation(among)
    if not units.forward:
        # A unit that would fill the side alone goes to training.
        order = order[np.argsort(sizes[order] > quota, kind="stable")]
    count = int(np.searchsorted(np.cumsum(sizes[order]), quota, side="right"))
    fewest = 2 if units.kind == "group" and len(among) >= 8 else 1  # A standard error needs two.
    return order[: min(max(count, fewest), most)]


def _without_whole_classes(chosen: np.ndarray, among: np.ndarray, units: Units) -> np.ndarray:
    """Give back the blocks that would take all that is left of a small class."""
    if units.classes is None:
        return chosen
    left = units.classes[np.isin(units.labels, np.setdiff1d(among, chosen))]
    kept = np.setdiff1d(chosen, units.labels[~np.isin(units.classes, left)])
    return kept if len(kept) else chosen


def _drifts(units: Units, first_later: int) -> bool:
    order = np.argsort(units.labels, stable=True)
    earlier, later = np.split(order, [np.count_nonzero(units.labels < first_later)])
    return drifts(units.copies.points[earlier], units.copies.points[later])


def _notes(units: Units, how: str, test_units: int) -> list[str]:
    notes, count = [], int(units.labels.max()) + 1
    if units.kind == "blocks":
        reason = "The rows are sorted, but not in time, so they" if how == "auto" else "The rows"
        notes.append(
            f"{reason} were split in {count:,} interleaved blocks, and standard errors are over blocks."
        )
    elif units.kind == "group":
        source = "" if units.identifier is None else f" of {column_phrase(units.identifier)}"
        last = ", those that start last were held out" * units.forward
        notes.append(
            f"The {count:,} groups{source} were kept whole{last}, and standard errors are over groups."
        )
    elif units.kind == "last":
        reason = "The rows are in time order, so the" if how == "auto" else "The"
        each = " of each class" * (units.classes is not None)
        notes.append(f"{reason} last rows{each} were held out, and standard errors are over blocks of them.")
    elif units.dependent:
        notes.append("Neighbouring rows are alike, so a random split flatters the error: try --split auto.")
    if how == "auto" and (units.identifier or units.kind in ("blocks", "last")):
        notes[-1] += " --split and --group split in other ways."
    if units.related:
        notes.append("An identifier repeats, and this split puts some of its rows on each side.")
    if units.kind == "group" and test_units == 1:
        notes.append("The test rows are a single group, so their standard error is too small.")
    return notes


def _copy_notes(units: Units) -> list[str]:
    copies, rows = units.copies, len(units.labels)
    if units.labels.max() >= copies.count:
        return [
            f"The rows repeat {copies.count:,} categories, as new rows will, so they were split at random."
        ]
    repeat = "repeat, or nearly repeat," if copies.radius else "repeat"
    notes = [f"{rows - copies.count:,} of {rows:,} rows {repeat} an earlier row; copies stay on one side."]
    if rows > 2 * copies.count:
        notes.append(
            f"Errors are for rows unlike any in training. If new rows will repeat these {copies.count:,}, as "
            "categories do, add a column that numbers the rows and give it to --group."
        )
    return notes


def _check_arguments(dataset: Dataset, seed: int, how: str, test_share: float, folds: int) -> None:
    if how not in SPLITS:
        raise InputError(f"--split must be one of {', '.join(SPLITS)}, not {how!r}.")
    if dataset.groups is not None and how not in ("auto", "random"):
        raise InputError(f"--group and --split {how} ask for different splits. Give only one of them.")
    if seed < 0:
        raise InputError(f"--seed must be at least 0, not {seed}.")
    if not 0 <= test_share < 1:
        raise InputError(f"test_share must be at least 0 and below 1, not {test_share}.")
    if folds < 1:
        raise InputError(f"folds must be at least 1, not {folds}.")
