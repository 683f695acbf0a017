"""Which rows go to training, to validation and to the test, and what the user is told about it."""

from dataclasses import dataclass

import numpy as np

from aebound._util.spelling import option, read_option
from aebound._util.wording import column_phrase, counted
from aebound.data.dataset import Dataset
from aebound.data.split.choice import MAX_HELD_OUT_ROWS, SplitChoice, choose_split
from aebound.data.split.copies import Copies
from aebound.data.split.independence import repeats_are_not_chance
from aebound.data.split.order import drifts
from aebound.errors import InputError

SPLITS = ("auto", "random", "blocks", "last")
VALIDATION_SHARE = 0.1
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
    dataset: Dataset,
    *,
    seed: int,
    how: str = "auto",
    test_share: float = 0.15,
    folds: int = 1,
    validation_share: float = VALIDATION_SHARE,
) -> Split:
    """Set test rows aside, then split the rest once (``folds=1``) or for cross-validation.

    With ``how="auto"``, groups are kept whole: the data set's, or those of an identifier that repeats. Rows
    in time order give their last rows, a sorted file gives interleaved blocks, and any other random rows.
    """
    _check_arguments(dataset, seed, how, test_share, folds)
    needed = (test_share > 0) + max(folds, _MIN_TRAINING_UNITS + 1)
    copies = Copies.of(dataset.values)
    choice = choose_split(dataset, copies, how, needed)
    kind, units, count = choice.kind, choice.units, int(choice.units.max()) + 1
    if count < needed:
        found = counted(count, "group" if kind == "group" else "distinct row")
        fix = f"Use another {read_option('group')}, or none" if kind == "group" else "Give it more data"
        raise InputError(f"The data has {found}, and holding some out needs at least {needed}. {fix}.")

    rest = np.arange(count)
    # The test rows do not follow the seed: runs are then comparable, and none trains on another's test rows.
    test_rng = np.random.default_rng(0)
    test = _hold_out(rest, choice, test_share, test_rng, leave=needed - 1) if test_share else rest[:0]
    rest = np.setdiff1d(rest, test, assume_unique=True)
    validations = _validations(rest, choice, folds, validation_share, np.random.default_rng(seed))
    trainings = [
        rest[rest < each.min()] if choice.forward else np.setdiff1d(rest, each) for each in validations
    ]

    def rows_of(chosen: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(units, chosen))

    # A few repeats happen by chance. Many are copies, and would overstate the size of the sample.
    many_copies = copies.radius > 0 or copies.count < 0.99 * len(units)
    clustered = kind == "blocks" or (kind == "group" and count < len(units))
    dependent = choice.dependent or choice.cuts_subjects or choice.forward or many_copies or clustered
    notes = _notes(choice, how == "auto", len(test))
    if many_copies and kind != "group":
        notes += _copy_notes(copies, units)
    return Split(
        test=rows_of(test),
        folds=tuple(zip(map(rows_of, trainings), map(rows_of, validations), strict=True)),
        units=units,
        kind=kind,
        independent=not (dependent or repeats_are_not_chance(dataset.values)),
        notes=tuple(notes),
        forward=choice.forward,
        drifts=choice.forward and _drifts(copies.points, units, test if len(test) else validations[-1]),
        copies=copies,
        identifier=choice.identifier,
    )


def _validations(
    among: np.ndarray, choice: SplitChoice, folds: int, share: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """The units that each fold validates on."""
    if folds == 1:
        return [_hold_out(among, choice, share, rng, leave=_MIN_TRAINING_UNITS)]
    if choice.forward:
        # The later half, so that even the first fold has half of the rows to train on.
        later = among[max(len(among) // 2, _MIN_TRAINING_UNITS) :]
        return np.array_split(later, min(folds, len(later)))
    # Dealing from each stretch of the file in turn, or the largest units first, keeps the folds even.
    rounds = np.arange(len(among)) // folds if choice.kind == "blocks" else -np.bincount(choice.units)[among]
    order = among[np.lexsort((rng.permutation(len(among)), rounds))]
    return [order[fold::folds] for fold in range(folds)]


def _hold_out(
    among: np.ndarray, choice: SplitChoice, share: float, rng: np.random.Generator, leave: int
) -> np.ndarray:
    """Choose about `share` of the rows of these units, in whole units, and leave at least `leave` units."""
    sizes = np.bincount(choice.units)
    rows = sizes[among].sum()
    quota = min(max(1, round(share * rows)), MAX_HELD_OUT_ROWS)
    most = len(among) - leave
    if choice.kind == "blocks":
        count = int(np.clip(round(quota * len(among) / rows), 1, most))
        count -= count > 1 and count * sizes[among].max() > MAX_HELD_OUT_ROWS
        # One block from each stretch of the file, so that a sorted file keeps its classes on every side.
        chosen = np.array([rng.choice(stretch) for stretch in np.array_split(among, count)])
        return _without_whole_classes(chosen, among, choice)
    if choice.forward:
        order = among[::-1]
    else:
        order = rng.permutation(among)
        # A unit that would fill the side alone goes to training.
        order = order[np.argsort(sizes[order] > quota, kind="stable")]
    count = int(np.searchsorted(np.cumsum(sizes[order]), quota, side="right"))
    fewest = 2 if choice.kind == "group" and len(among) >= 8 else 1  # A standard error needs two.
    return order[: min(max(count, fewest), most)]


def _without_whole_classes(chosen: np.ndarray, among: np.ndarray, choice: SplitChoice) -> np.ndarray:
    """Give back the blocks that would take all that is left of a small class."""
    if choice.classes is None:
        return chosen
    left = choice.classes[np.isin(choice.units, np.setdiff1d(among, chosen))]
    kept = np.setdiff1d(chosen, choice.units[~np.isin(choice.classes, left)])
    return kept if len(kept) else chosen


def _drifts(points: np.ndarray, units: np.ndarray, held_out: np.ndarray) -> bool:
    in_time = np.argsort(units, stable=True)
    earlier, later = np.split(in_time, [np.count_nonzero(units < held_out.min())])
    return drifts(points[earlier], points[later])


def _notes(choice: SplitChoice, auto: bool, test_units: int) -> list[str]:
    notes, count = [], int(choice.units.max()) + 1
    if choice.kind == "blocks":
        reason = "The rows are sorted, but not in time, so they" if auto else "The rows"
        notes.append(
            f"{reason} were split in {count:,} interleaved blocks, and standard errors are over blocks."
        )
    elif choice.kind == "group":
        source = "" if choice.identifier is None else f" of {column_phrase(choice.identifier)}"
        last = ", those that start last were held out" * choice.forward
        notes.append(
            f"The {count:,} groups{source} were kept whole{last}, and standard errors are over groups."
        )
    elif choice.kind == "last":
        reason = "The rows are in time order, so the" if auto else "The"
        each = " of each class" * (choice.classes is not None)
        notes.append(f"{reason} last rows{each} were held out, and standard errors are over blocks of them.")
    elif choice.dependent:
        advice = f"try {option('split', 'auto')}"
        notes.append(f"Neighbouring rows are alike, so a random split flatters the error: {advice}.")
    if auto and (choice.identifier or choice.kind in ("blocks", "last")):
        notes[-1] += f" For another split, set {option('split')} or {read_option('group')}."
    if choice.cuts_subjects:
        notes.append("An identifier repeats, and this split puts some of its rows on each side.")
    if choice.kind == "group" and test_units == 1:
        notes.append("The test rows are a single group, so their standard error is too small.")
    return notes


def _copy_notes(copies: Copies, units: np.ndarray) -> list[str]:
    rows = len(units)
    if units.max() >= copies.count:
        return [
            f"The rows repeat {copies.count:,} categories, as new rows will, so they were split at random."
        ]
    repeat = "repeat, or nearly repeat," if copies.radius else "repeat"
    notes = [f"{rows - copies.count:,} of {rows:,} rows {repeat} an earlier row; copies stay on one side."]
    if rows > 2 * copies.count:
        notes.append(
            f"Errors are for rows unlike any in training. If new rows will repeat these {copies.count:,}, as "
            f"categories do, add a column that numbers the rows and give it to {read_option('group')}."
        )
    return notes


def _check_arguments(dataset: Dataset, seed: int, how: str, test_share: float, folds: int) -> None:
    if how not in SPLITS:
        raise InputError(f"{option('split')} must be one of {', '.join(SPLITS)}, not {how!r}.")
    if dataset.groups is not None and how not in ("auto", "random"):
        raise InputError(
            f"{read_option('group')} and {option('split', how)} ask for different splits. "
            "Give only one of them."
        )
    if seed < 0:
        raise InputError(f"{option('seed')} must be at least 0, not {seed}.")
    if not 0 <= test_share < 1:
        raise InputError(f"test_share must be at least 0 and below 1, not {test_share}.")
    if folds < 1:
        raise InputError(f"folds must be at least 1, not {folds}.")
