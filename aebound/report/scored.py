"""A search for a recall, a score or a column to predict, in a sentence and in tables."""

from collections.abc import Sequence
from operator import attrgetter

from aebound._util.wording import column_phrase, counted, percent, printable
from aebound.report.findings import RecallSize, ScoredSize, Scoring, SizeFindings, Stored
from aebound.report.sentences import smallest_size
from aebound.report.tables import share_kept, table
from aebound.report.text import View, caption, model_word, what_was_read


def scored_rows(found: SizeFindings) -> list[ScoredSize | RecallSize]:
    return [row for row in found.sizes if isinstance(row, ScoredSize | RecallSize)]


def linear_name(scoring: Scoring) -> str:
    return "PCA or SVD" if scoring.metric else "PCA"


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
    return f"{answer}. On the test rows it gives {outcome}.{_better_deal(found, scoring)}"


def view(source: str | None, found: SizeFindings, scoring: Scoring) -> View:
    yield from what_was_read(source, found)
    rows = scored_rows(found)
    columns = {
        "size": [str(row.latent_dim) for row in rows],
        "model": [
            model_word(row.model_kind).replace("PCA", "linear" if scoring.metric else "PCA") for row in rows
        ],
        scoring.measure: [scoring.figure(row.scores[0]) for row in rows],
        linear_name(scoring): [
            "-" if (each := row.scores[1]) is None else scoring.figure(each) for row in rows
        ],
    }
    if scoring.measure == "recall":
        columns |= _storage_columns([row.stored for row in rows if isinstance(row, RecallSize)], scoring)
    else:
        columns["variance kept"] = [share_kept(row.error, found.total_variance) for row in rows]
    mark = "answer" if found.latent_dim else "closest"
    columns[""] = [mark * (row.latent_dim == found.best_latent_dim) for row in rows]
    bold = [row.latent_dim == found.latent_dim for row in rows]
    yield table(list(columns), list(zip(*columns.values(), strict=True)), bold=bold, left=("model",))
    yield caption(printable(_meaning(found, scoring)))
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
    on_test = f"On {counted(found.test_rows, 'test row')}."
    if scoring.all_features is None:
        return on_test
    return (
        f"{on_test} A ridge regression, linear or with a kernel, predicts. From all the features it "
        f"gives {scoring.figure(scoring.all_features)}. The target is a standard error below that."
    )


def _better_deal(found: SizeFindings, scoring: Scoring) -> str:
    """Whether rounding the rows meets the target in fewer bytes than any code does."""

    def smallest(ways: Sequence[Stored]) -> Stored | None:
        return min(
            (way for way in ways if scoring.is_met_by(way.recall)), key=attrgetter("bytes"), default=None
        )

    code = smallest([way for row in found.sizes if isinstance(row, RecallSize) for way in row.stored])
    if (rounded := smallest(scoring.rounded_rows)) is None:
        return ""
    if code is not None and (code.bytes, -code.recall) < (rounded.bytes, -rounded.recall):
        return ""
    beside = f", where the smallest code that meets the target takes {code.bytes:,}" if code else ""
    return (
        f" To save memory, plain {rounded.dtype} rounding of the rows is the better deal: it finds "
        f"{scoring.figure(rounded.recall)} in {counted(rounded.bytes, 'byte')} a row{beside}."
    )
