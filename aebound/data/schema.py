"""What a model remembers of its data, so that later rows are read in the same way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from aebound._util.spelling import read_option
from aebound._util.wording import counted, is_positional, listing
from aebound.data.columns.features import check_vectors
from aebound.data.dataset import Dataset
from aebound.data.options import ReadOptions, RememberedKey
from aebound.data.read.pipes import rereadable
from aebound.data.read.reader import read_matching
from aebound.data.stream.scan import read_matching_parts
from aebound.errors import InputError

# These say what the values mean, so they hold for every later file.
_MEANING = ("key", "missing", "missing_value")
# These describe how one file was saved.
_LAYOUT = ("separator", "decimal", "header", "skip_rows", "encoding", "sheet")

UNSET = ReadOptions(missing=None)


@dataclass(frozen=True, eq=False)
class Schema:
    """
    Attributes:
        columns, ignored, feature_shape: As in `Dataset`.
        means: The training rows' mean, in the data's own units. It fills gaps under ``missing="mean"``.
        reading: The options that the data was read with.
    """

    columns: tuple[str, ...] | None
    ignored: tuple[str, ...]
    feature_shape: tuple[int, ...]
    means: np.ndarray
    reading: ReadOptions = UNSET

    @classmethod
    def of(cls, data: Dataset, means: np.ndarray | None = None) -> Schema:
        """Until the training rows are known, the means are those of all rows."""
        means = data.values.mean(axis=0, dtype=np.float64) if means is None else means
        return cls(data.columns, data.ignored, data.feature_shape, means, data.reading)

    @property
    def named(self) -> bool:
        return self.columns is not None and not all(map(is_positional, self.columns))

    def read(self, source: Any, options: ReadOptions = UNSET) -> Dataset:
        """These features of another source. Whatever `options` sets overrides what is remembered."""
        source = rereadable(source)
        if self._may_be_transposed(source, options):
            return self._read_either_way(source, options)
        # The first file's layout, forced on a clean one, could skip or misread its rows; so it is the last
        # resort. Only "no header" comes first, as guessing otherwise could take a row for names.
        headless = ("header",) if self.reading.has_header is False else ()
        failures: list[tuple[ReadOptions, InputError]] = []
        for layout in (headless, (), _LAYOUT):
            attempt = self._remembered(options, _MEANING + layout)
            if any(attempt == failed for failed, _ in failures):
                continue
            try:
                data = self._match(source, attempt)
            except InputError as error:
                failures.append((attempt, error))
            else:
                self._check_decimal_mark(source, attempt, data)
                return self._checked(data)
        raise failures[0][1]

    def read_held_out(self, source: Any) -> Dataset:
        """Test or validation rows. The first file's options apply, unless these were saved otherwise."""
        source = rereadable(source)
        if self.reading.transpose:
            return self.read(source, replace(self.reading, transpose=None))
        # Skipping could cost a file that has no title its header and first rows.
        if self.reading.skip_rows and (data := self._read_by_name(source, without=["skip_rows"])):
            return data
        try:
            return self.read(source, self.reading)
        except InputError:
            if data := self._read_by_name(source, without=_LAYOUT):
                return data
            raise

    def with_names(self, source: Any) -> Any:
        """A DataFrame's columns 0, 1, 2, … are names if the model knows its features by them."""
        if self.columns and hasattr(source, "iloc") and source.ndim == 2:
            names = list(map(str, source.columns))
            if names != list(source.columns) and set(self.columns) <= set(names):
                return source.set_axis(names, axis=1)
        return source

    def read_parts(self, source: Any, options: ReadOptions = UNSET) -> Iterator[Dataset]:
        """As `read`. A file that is too large to hold comes in many parts, and any other source in one."""
        source = rereadable(source)
        part, meaning = None, self._remembered(options, _MEANING)
        turned = replace(meaning, transpose=True)
        for attempt in (turned, meaning) if self._may_be_transposed(source, options) else (meaning,):
            parts = read_matching_parts(source, self.columns, len(self.means), attempt, means=self.means)
            try:
                for part in parts:
                    self._check_shape(part)
                    yield part
                break
            except InputError:
                # Only a file that does not fit the model when it is turned is tried upright.
                if part is not None or attempt is meaning:
                    raise
        if part is None:
            yield self.read(source, options)

    def to_dict(self) -> dict[str, Any]:
        reading = {name: getattr(self.reading, name) for name in (*_MEANING, *_LAYOUT)}
        if reading["sheet"] is None:  # Releases that know no sheets can then open the model.
            del reading["sheet"]
        return {"reading": reading, "ignored": self.ignored, "columns": self.columns}

    @classmethod
    def from_dict(
        cls, saved: Mapping[str, Any], feature_shape: tuple[int, ...], means: np.ndarray, *, transposed: bool
    ) -> Schema:
        columns = None if saved["columns"] is None else tuple(map(str, saved["columns"]))
        if columns is not None and len(set(columns)) != len(means):
            raise ValueError(f"it names {counted(len(set(columns)), 'column')} for {len(means):,} features")
        reading = ReadOptions(**saved["reading"], transpose=transposed or None)
        return cls(columns, tuple(saved["ignored"]), feature_shape, means, reading)

    def _may_be_transposed(self, source: Any, options: ReadOptions) -> bool:
        return bool(self.reading.transpose) and options.transpose is None and isinstance(source, str | Path)

    def _read_either_way(self, source: Any, options: ReadOptions) -> Dataset:
        """Transposed as the first file was, unless only the other way has the model's features."""
        upright = None
        with suppress(InputError):
            upright = self.read(source, replace(options, transpose=False))
            if self.named and upright.columns == self.columns:
                return upright
        try:
            return self.read(source, replace(options, transpose=True))
        except InputError:
            if upright is None:
                raise
            return upright

    def _read_by_name(self, source: Any, without: Sequence[str]) -> Dataset | None:
        """Read without some of the first file's options. Only finding the features' names bears that out."""
        options = replace(self.reading, **dict.fromkeys(without))
        if self.named and options != self.reading:
            with suppress(InputError):
                if (data := self._match(source, options)).columns == self.columns:
                    return data
        return None

    def _remembered(self, options: ReadOptions, names: Sequence[str]) -> ReadOptions:
        """`options`, with the first file's in place of those of `names` that it leaves unset."""
        unset = [name for name in names if getattr(options, name) in (None, (), [])]
        options = replace(options, **{name: getattr(self.reading, name) for name in unset})
        if options.key is not None and options.key == self.reading.key:
            return replace(options, key=RememberedKey(options.key))
        return options

    def _match(self, source: Any, options: ReadOptions) -> Dataset:
        source = self.with_names(source)
        return read_matching(source, self.columns, len(self.means), options, means=self.means)

    def _checked(self, data: Dataset) -> Dataset:
        self._check_shape(data)
        if not self.named or data.columns == self.columns:
            return data
        note = f"The columns have no names, so they were taken in order as {listing(self.columns or ())}."
        return data if note in data.notes else replace(data, notes=(*data.notes, note))

    def _check_decimal_mark(self, source: Any, options: ReadOptions, data: Dataset) -> None:
        """1.234 reads without complaint as either of two numbers, a thousand times apart."""
        if options.decimal or not self.reading.decimal:
            return
        try:
            other = self._match(source, replace(options, decimal=self.reading.decimal))
        except InputError:
            return
        if not np.array_equal(other.values, data.values):
            name = getattr(source, "origin", source) if isinstance(source, str | Path) else "The data"
            raise InputError(
                f"{name} reads differently with {read_option('decimal', self.reading.decimal)}, which the "
                f"training data needed. Give {read_option('decimal', 'point')} or "
                f"{read_option('decimal', 'comma')}."
            )

    def _check_shape(self, data: Dataset) -> None:
        check_vectors(self.columns or (), self.ignored, data.ignored)
        ours, theirs = ([n for n in shape if n > 1] for shape in (self.feature_shape, data.feature_shape))
        if min(len(ours), len(theirs)) > 1 and ours != theirs:
            raise InputError(
                f"Each row has shape {data.feature_shape}, but the model was trained on {self.feature_shape}."
            )
        if self.columns is not None and not self.named and data.columns == self.columns:
            # Positions mean the same only in a table of the same width.
            first, later = (sum(map(is_positional, side.ignored)) for side in (self, data))
            if later not in (0, first):
                width = len(self.means)
                raise InputError(
                    f"The data has {width + later:,} columns without names, but the model was trained on "
                    f"{width:,} of {width + first:,}. Give it the same columns."
                )
