"""A search for a recall, a score or a column to predict, in a sentence and in tables."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from aebound._util.wording import column_phrase, counted, percent, printable
from aebound.report.findings import RecallSize, ScoredSize, SizeFindings
from aebound.report.scoring import Scoring, Stored
from aebound.report.sentences import smallest_size
from aebound.report.tables import share_kept, table
from aebound.report.text import View, caption, model_word, what_was_read

_CLEARLY_FEWER = 0.9


def scored_rows(found: SizeFindings) -> list[ScoredSize | RecallSize]:
    return [row for row in found.sizes if isinstance(row, ScoredSize | RecallSize)]


def linear_name(scoring: Scoring) -> str:
    return "PCA/SVD" if scoring.metric else "PCA"


def target_figure(scoring: Scoring) -> str:
    if scoring.column is not None:
        return scoring.figure(scoring.least)
    return percent(scoring.least) if scoring.is_share else f"{scoring.least:.10g}"


def sentence(found: SizeFindings, scoring: Scoring) -> str:
    size, passing = found.latent_dim, [row for row in scored_rows(found) if scoring.is_met_by(row.scores[0])]
    if size is None or scoring.reached is None:
        tried = "listed size" if found.listed else "size that was tried"
        return f"No {tried} {_goal(scoring)}. {found.reason}{_better_deal(found, scoring)}"
    outcome = scoring.phrase(scoring.reached)
    if scoring.all_features is not None:
        outcome += f", where all the features give {scoring.figure(scoring.all_features)}"
    if not found.met_on_test:
        instead = (
            f"Size {passing[0].latent_dim} is the smallest measured that" if passing else "No measured size"
        )
        return (
            f"The test rows miss the target of {target_figure(scoring)}. The validation rows chose "
            f"size {size} as the smallest that {_goal(scoring)}, but on the test rows it gives {outcome}. "
            f"{instead} meets it there.{_better_deal(found, scoring)}"
        )
    answer = smallest_size(found, f"that {_goal(scoring)}")
    if found.model_kind == "pca":
        answer += f"; plain {linear_name(scoring)} is the best model found for it"
    elif found.pca_latent_dim is not None:
        answer += f"; {linear_name(scoring)} needs {found.pca_latent_dim}"
    return (
        f"{answer}. On the test rows it gives {outcome}."
        + _better_size(found, scoring)
        + _better_deal(found, scoring)
    )


def view(source: str | None, found: SizeFindings, scoring: Scoring) -> View:
    yield from what_was_read(source, found)
    rows = scored_rows(found)
    columns = {
        "size": [str(row.latent_dim) for row in rows],
        "model": [
            model_word(row.model_kind).replace("PCA", "linear" if scoring.metric else "PCA") for row in rows
        ],
        "valid.": [scoring.figure(row.scores[2]) for row in rows],
        f"test {scoring.measure}" if scoring.measure != "recall" else "recall": [
            scoring.figure(row.scores[0]) for row in rows
        ],
        linear_name(scoring): [
            "-" if (each := row.scores[1]) is None else scoring.figure(each) for row in rows
        ],
    }
    if scoring.measure == "recall":
        columns |= _storage_columns([row.stored for row in rows if isinstance(row, RecallSize)], scoring)
    else:
        columns["variance kept"] = [share_kept(row.error, found.total_variance) for row in rows]
    if all(row.scores[1] is None for row in rows):
        del columns[linear_name(scoring)]
    mark = "answer" if found.latent_dim else "closest"
    columns[""] = [mark * (row.latent_dim == found.best_latent_dim) for row in rows]
    bold = [row.latent_dim == found.latent_dim for row in rows]
    yield table(list(columns), list(zip(*columns.values(), strict=True)), bold=bold, left=("model",))
    least = scoring.figure(scoring.least_on_validation or 0)
    chose = f"The validation rows (valid.) chose the size: it had to reach {least} there."
    yield caption(chose, printable(_meaning(found, scoring)))
    yield ""
    if rounded := scoring.rounded_rows:
        yield table(
            ("rounded, with no encoder", *(each.dtype for each in rounded)),
            [
                ("bytes", *(f"{each.bytes:,}" for each in rounded)),
                ("recall", *(scoring.figure(each.recall) for each in rounded)),
            ],
            left=("rounded, with no encoder",),
        )
        yield ""


def _storage_columns(stored: Sequence[Sequence[Stored]], scoring: Scoring) -> dict[str, list[str]]:
    recalls = [{each.dtype: scoring.figure(each.recall) for each in row} for row in stored]
    columns = {name: [row.get(name, "-") for row in recalls] for name in ("float16", "int8")}
    return columns | {"bytes": ["/".join(str(each.bytes) for each in row) for row in stored]}


def _goal(scoring: Scoring) -> str:
    if scoring.column is not None:
        return f"predicts {column_phrase(scoring.column)} as well as all the features do"
    if scoring.measure == "recall":
        return (
            f"finds {target_figure(scoring)} of a query's 10 {scoring.metric} neighbours "
            f"among {scoring.searched_rows:,} rows"
        )
    return f"scores at least {target_figure(scoring)}"


def _meaning(found: SizeFindings, scoring: Scoring) -> str:
    if scoring.measure == "recall":
        return (
            f"Each of {counted(scoring.queries or 0, 'test row')} searched the codes of all "
            f"{scoring.searched_rows:,} rows for its 10 neighbours by {scoring.metric}. With more rows, "
            "recall is lower. Bytes are for one row's code, as float32, float16 and int8."
        )
    on_test = f"The other figures are for {counted(found.test_rows, 'test row')}."
    if scoring.all_features is None:
        return on_test
    return (
        f"{on_test} A ridge regression, linear or with a kernel, predicts. From all the features it "
        f"gives {scoring.figure(scoring.all_features)}."
    )


def _better_size(found: SizeFindings, scoring: Scoring) -> str:
    """Codes can predict better than the features, which are many and noisy."""
    best = max(
        (row for row in found.sizes if isinstance(row, ScoredSize)),
        key=attrgetter("validation_score"),
        default=None,
    )
    if best is None or scoring.all_features is None or scoring.reached is None:
        return ""
    if best.score - max(scoring.all_features, scoring.reached) <= 3 * (scoring.reached_se or 0):
        return ""
    return f" Size {best.latent_dim} does clearly better than either, with {scoring.figure(best.score)}."


def _better_deal(found: SizeFindings, scoring: Scoring) -> str:
    """Whether rounding the rows meets the target, and codes of as many bytes, as int8, find less."""
    enough = [way for way in scoring.rounded_rows if scoring.is_met_by(way.recall)]
    codes = [row.stored[-1] for row in found.sizes if isinstance(row, RecallSize)]
    if not enough or (rounded := min(enough, key=attrgetter("bytes"))).bytes > codes[-1].bytes:
        return ""
    logs, recalls = np.log([way.bytes for way in codes]), [way.recall for way in codes]
    fewer, as_many = np.interp(np.log([_CLEARLY_FEWER * rounded.bytes, rounded.bytes]), logs, recalls)
    if scoring.is_met_by(fewer) or as_many >= rounded.recall:
        return ""
    return (
        f" To save memory, plain {rounded.dtype} rounding of the rows is the better deal: it finds "
        f"{scoring.figure(rounded.recall)} in {counted(rounded.bytes, 'byte')} a row, where codes of that "
        f"many bytes find {'about' if rounded.bytes >= codes[0].bytes else 'under'} {as_many:.0%}."
    )
