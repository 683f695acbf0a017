"""Findings as a terminal shows them: what was read, a table, and what its numbers mean."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from aebound._util.spelling import option
from aebound._util.wording import counted, listing, percent, printable, rounded_percent
from aebound.report.findings import (
    ROUNDING_SHARE,
    ColumnShare,
    Findings,
    FloorFindings,
    SizeFindings,
    SizeForShare,
    TrainingFindings,
)
from aebound.report.tables import around, number, share_kept, table

View = Iterator[RenderableType]

_SCALINGS = {
    "minmax": "each column scaled to [0, 1] (minmax)",
    "shared": "all columns scaled by one range (shared)",
    "standard": "each column scaled to unit variance (standard)",
    "grouped": "each channel or curve scaled to unit variance (grouped)",
    "robust": "each column scaled by its quartiles (robust)",
    "counts": "each row brought to a common depth, then log1p (counts)",
    "unit": "each row divided by its length (unit)",
    "none": "not scaled",
}
_KINDS = {
    "proved": "A proved floor follows from the entropy or the noise.",
    "certified": "A certified floor holds with 95% confidence.",
    "estimated": "An estimated floor rests on the model that you assumed, and may be wrong.",
}
_ERRORS = "Errors are squared and summed over features"
_PCA_IS_FREE = "PCA is not held to K, so it can go below the floor."
_MOST_FLOOR_ROWS = 64


def size_view(source: str | None, report: SizeFindings) -> View:
    yield from what_was_read(source, report)
    answer, variance = report.latent_dim, report.total_variance
    removed = around([row for row in report.sizes if row.removed], ())
    shown = [*removed, *(row for row in report.sizes if not row.removed)]
    columns = {
        "size": [str(row.latent_dim) for row in shown],
        "model": ["ruled out" if row.removed else model_word(row.model_kind) for row in shown],
        "kept": [share_kept(_beyond_rounding(row.error, variance), variance) for row in shown],
        "error": [number(_beyond_rounding(row.error, variance)) for row in shown],
        "PCA kept": [share_kept(_beyond_rounding(row.pca_error, variance), variance) for row in shown],
    }
    if any(row.floor for row in shown):
        columns["floor"] = [number(row.floor, 3) if row.floor else "" for row in shown]
        columns["kind"] = [row.floor_kind or "" if row.floor else "" for row in shown]
        columns["at K"] = [number(row.lipschitz) if row.floor else "" for row in shown]
    mark = "answer" if answer else "closest"
    columns[""] = [mark * (row.latent_dim == report.best_latent_dim) for row in shown]
    if report.noise_forbids:
        columns["target"] = ["ruled out" * (row.latent_dim <= report.noise_forbids) for row in shown]
    rows = list(zip(*columns.values(), strict=True))
    yield table(list(columns), rows, bold=[row.latent_dim == answer for row in shown], left=("model",))
    target = "" if report.max_error is None else f", and the target is an error of {number(report.max_error)}"
    yield caption(
        f"{_ERRORS}, on {counted(report.test_rows, 'test row')}. "
        f"Their variance is {number(variance)}{target}.",
        _floor_meaning(columns.get("kind", ())),
        _PCA_IS_FREE * (report.enforced_lipschitz is not None),
        _left_out(shown, report.sizes),
    )
    yield ""
    yield table(
        ("to keep", *(percent(share.keep) for share in report.sizes_for)),
        [
            ("smallest size", *map(_bracket, report.sizes_for)),
            ("PCA needs", *(str(share.pca_latent_dim or "-") for share in report.sizes_for)),
        ],
        left=("to keep",),
    )
    bracketed = any(share.at_least < (share.latent_dim or 0) for share in report.sizes_for)
    yield caption("On the validation rows.", "Sizes within a span were not measured." * bracketed)
    yield ""
    yield from _returned_model(report)
    yield from _signal(report)
    yield from _top_columns("Most variance", report.variance_columns)
    yield from _top_columns("Most error", report.error_columns)
    yield from _given_up(report.given_up)
    yield ""


def floor_view(source: str | None, report: FloorFindings) -> View:
    if report.rows is None:
        yield Text(
            f"Any data with {counted(report.columns, 'feature')} and an entropy of {report.entropy:g} nats",
            "bold",
        )
        yield ""
    else:
        yield from what_was_read(source, report)
    shown = (
        report.sizes
        if len(report.sizes) <= _MOST_FLOOR_ROWS
        else around(report.sizes, _last_ruled_out(report))
    )
    columns: dict[str, list[str]] = {"size": [str(row.latent_dim) for row in shown]}
    if shown[0].floor is not None:
        columns["floor" if report.rows else "sharp floor"] = [number(row.floor) for row in shown]
        columns["kind"] = [row.floor_kind or "" if row.floor else "" for row in shown]
        if report.total_variance:
            columns["most kept"] = [share_kept(row.floor, report.total_variance) for row in shown]
        if any(row.sound_floor not in (None, row.floor) for row in shown):
            columns["proved or certified"] = [number(row.sound_floor) for row in shown]
        if shown[0].paper_floor is not None:
            columns["paper's floor"] = [number(row.paper_floor) for row in shown]
        if report.max_error is not None:
            columns["target"] = ["ruled out" if row.ruled_out else "" for row in shown]
    if report.max_error is not None:
        columns["least K"] = [number(row.least_lipschitz, 3) for row in shown]
        columns["its kind"] = [
            (row.least_lipschitz_kind or "") if row.least_lipschitz else "" for row in shown
        ]
    yield table(list(columns), list(zip(*columns.values(), strict=True)))
    yield caption(
        f"{_ERRORS}.",
        f"The variance is {number(report.total_variance)}." if report.total_variance else "",
        f"The target is {number(report.max_error)}." if report.max_error else "",
        _least_k_meaning(columns.get("its kind", ())),
        _floor_meaning([*columns.get("kind", ()), *columns.get("its kind", ())]),
        _left_out(shown, report.sizes),
    )
    yield ""


def training_view(source: str | None, report: TrainingFindings) -> View:
    yield from what_was_read(source, report)
    variance = report.total_variance
    spread = f" ± {number(report.error_se, 2)}" if report.test_rows > 1 else ""
    rows = [
        ("training rows", number(report.train_error), ""),
        ("validation rows", number(report.validation_error), ""),
        (
            "test rows",
            number(report.error) + spread,
            share_kept(report.error, variance),
        ),
        ("PCA, test rows", number(report.pca_error), share_kept(report.pca_error, variance)),
    ]
    if report.floor:
        rows.append(
            (f"floor ({report.floor_kind})", number(report.floor), share_kept(report.floor, variance))
        )
    title = f"{report.method}, size {report.latent_dim}"
    yield table((title, "error", "kept"), rows, bold=[row[0] == "test rows" for row in rows], left=(title,))
    yield caption(
        f"{_ERRORS}. The variance of the {counted(report.test_rows, 'test row')} is {number(variance)}.",
        _PCA_IS_FREE * (report.enforced_lipschitz is not None),
    )
    yield ""
    if len(report.sizes) > 1:
        widths = [
            (str(row.latent_dim), number(row.error), share_kept(row.error, variance), number(row.pca_error))
            for row in around(report.sizes, ())
        ]
        yield table(("width", "error", "kept", "PCA"), widths)
        yield ""
    limit = "" if report.enforced_lipschitz is None else f", under the limit of {report.enforced_lipschitz:g}"
    yield f"Lipschitz constant: K = {number(report.lipschitz)}, a proved bound on the unit box{limit}."
    if report.distance_scale is not None:
        yield f"Distance scale: {number(report.distance_scale)} in the scaled data for each 1 between codes."
    yield from _given_up(report.given_up)
    yield f"Overfitting: {report.verdict.partition(': ')[2]}"
    yield ""


def what_was_read(source: str | None, report: Findings) -> View:
    shape = f"{counted(report.rows or 0, 'row')}, {counted(report.columns, 'column')}"
    yield Text.assemble((printable(source or "The data"), "bold"), f": {shape}")
    yield f"Scaling: {_SCALINGS[report.scale]}, since {report.scale_reason}."
    if report.ignored:
        yield printable(f"Ignored: {listing(report.ignored, most=12)}")
    yield ""


def _returned_model(report: SizeFindings) -> View:
    if report.error is None:
        return
    title = "Model" if report.latent_dim else "Closest model"
    kind = (
        "plain PCA"
        if report.model_kind == "pca"
        else "the trainer's"
        if report.model_kind == "trainer"
        else f"a {report.model_kind} network"
    )
    kept = f", keeps {share_kept(report.error, report.total_variance)}" if report.total_variance else ""
    yield f"{title}: {kind} of size {report.best_latent_dim}, test error {number(report.error)}{kept}"


def _signal(report: SizeFindings) -> View:
    if report.signal_dim is None or report.unshared_variance is None:
        yield f"Signal size: cannot tell, as {report.signal_reason}."
    else:
        yield (
            f"Signal size: {report.signal_dim}. {report.unshared_variance:.0%} of the variance could not be "
            "predicted from other columns. That is noise in a spectrum, "
            "but can be a real measurement in a table."
        )
    if report.intrinsic_dim not in (None, report.signal_dim):
        yield f"Intrinsic dimension: {report.intrinsic_dim}, the factors that vary between neighbouring rows."


def _beyond_rounding(error: float | None, variance: float) -> float | None:
    return error and (error if error > ROUNDING_SHARE * variance else 0.0)


def model_word(kind: str | None) -> str:
    return "PCA" if kind == "pca" else "network"


def _bracket(share: SizeForShare) -> str:
    if share.latent_dim is None:
        return f"not by {share.at_least - 1}" if share.at_least > 1 else "-"
    return f"{share.at_least} to " * (share.at_least < share.latent_dim) + str(share.latent_dim)


def _least_k_meaning(kinds: Iterable[str]) -> str:
    present = set(kinds) - {""}
    if "estimated" not in present:
        return "No decoder below the least K reaches it." if present else ""
    if present == {"estimated"}:
        return "A decoder below the least K probably misses it."
    return "No decoder below the least K reaches it, or probably none where that K is estimated."


def _floor_meaning(kinds: Iterable[str | None]) -> str:
    present = set(kinds)
    meanings = [meaning for kind, meaning in _KINDS.items() if kind in present]
    rule = "A floor bounds the error of every autoencoder whose decoder is K-Lipschitz."
    return " ".join([rule, *meanings]) if meanings else ""


def _left_out(shown: Sequence[Any], every: Sequence[Any]) -> str:
    return f"{option('json')} lists all {len(every):,} sizes." if len(shown) < len(every) else ""


def _last_ruled_out(report: FloorFindings) -> list[int | None]:
    return [max((row.latent_dim for row in report.sizes if row.ruled_out), default=None)]


def caption(*sentences: str) -> Text:
    return Text(" ".join(filter(None, sentences)), "dim")


def _given_up(columns: Sequence[str]) -> View:
    if columns:
        yield printable(f"Given up (under half of the variance is kept): {listing(columns)}")


def _top_columns(title: str, columns: Sequence[ColumnShare]) -> View:
    if columns:
        shares = (f"{listing([c.column])} {rounded_percent(c.share)}" for c in columns[:4])
        yield printable(f"{title}: {', '.join(shares)}")
