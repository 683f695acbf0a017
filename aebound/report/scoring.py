"""A target for what the codes are good for, as a report holds it."""

from dataclasses import dataclass

from aebound._util.wording import rounded_percent


@dataclass(frozen=True)
class Stored:
    """A way to store vectors, with the bytes that a row takes and the test queries' recall."""

    dtype: str
    bytes: int
    recall: float


@dataclass(frozen=True)
class Scoring:
    """A target for what the codes are good for, on the test rows.

    Attributes:
        measure: `recall`, `accuracy`, `R²`, or `score` for the user's own.
        least: The target. For a column, it is up to a standard error below `all_features`.
        reached, reached_se: That of the returned model.
        least_on_validation: What the validation rows had to reach, and so what chose the answer.
        metric: What the codes were trained for, if they are for a search.
        queries, searched_rows: How many test rows searched, and among how many rows.
        rounded_rows: The recall with no encoder, where the rows' own values are rounded.
    """

    measure: str
    least: float
    reached: float | None = None
    reached_se: float | None = None
    least_on_validation: float | None = None
    metric: str | None = None
    queries: int | None = None
    searched_rows: int | None = None
    rounded_rows: tuple[Stored, ...] = ()
    column: str | None = None
    all_features: float | None = None

    def is_met_by(self, score: float | None) -> bool:
        return score is not None and score >= self.least - 1e-12 * abs(self.least)

    @property
    def is_share(self) -> bool:
        return self.measure in ("recall", "accuracy")

    def figure(self, score: float) -> str:
        """With the digits that keep a miss from looking like the target."""
        if self.is_share:
            return rounded_percent(score, short_of=1 if self.is_met_by(score) else self.least)
        tells = (n for n in range(3, 17) if self.is_met_by(score) == self.is_met_by(float(f"{score:.{n}g}")))
        return f"{score:.{next(tells, 17)}g}"

    def phrase(self, score: float) -> str:
        return f"{'an' if self.measure in ('accuracy', 'R²') else 'a'} {self.measure} of {self.figure(score)}"
