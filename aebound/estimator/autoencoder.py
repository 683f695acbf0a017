"""The scikit-learn transformer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from aebound._util.arguments import require_count, require_positive, require_trainable
from aebound._util.spelling import option, read_option
from aebound.data import Dataset, ReadOptions
from aebound.data.gaps import column_squares, has_gaps, own_weights
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.data.read.in_memory import is_matrix
from aebound.data.scale.choice import ScaleChoice
from aebound.data.schema import UNSET
from aebound.data.split.order import DRIFT
from aebound.errors import InputError
from aebound.estimator.codes import code_names, read_codes
from aebound.estimator.fitted import Recipe, Saved
from aebound.estimator.inputs import check_feature_names, checked, training_data
from aebound.estimator.parts import by_parts
from aebound.estimator.storage import read_model, write_models
from aebound.training import Hook
from aebound.training.fit import FitOptions


class Autoencoder(TransformerMixin, BaseEstimator):
    """An autoencoder whose codes lie in [0, 1]^l and whose decoder has a proved Lipschitz bound.

    Rows may be an array, a DataFrame (matched by column name after `fit`), or anything that `read_data`
    reads. Errors are squared, summed over features, and in scaled units.

    Args:
        latent_dim: l, the size of the bottleneck.
        method: How to train: "vanilla", "ordered" (usable at every width), "blae" and others.
        scale: "shared", "standard", "grouped", "minmax", "robust", "counts" or "none", fitted on the training
            rows. "auto" takes what suits them; with `lipschitz`, it takes "minmax", or "shared" for images.
        method_options: The method's own options, by name.
        network: "dense", "conv" (for images), "sigmoid" or "pca".
        lipschitz: A limit on the decoder's constant, which training enforces.
        effort: Scales the length of training.
        epochs: Sets that length directly.
        split: How validation rows are set aside: "auto", "random", "blocks" or "last".
        keep_outliers: Train even where a single value or row dominates the variance.

    Attributes:
        lipschitz_: A proved bound on the decoder's constant, from the unit box to scaled units.
        distance_scale_: For a geometric method, the distance in scaled data for each unit of distance
            between neighbouring codes. None for other methods.
        ordered_: Whether the first units alone make a code.
        columns_, ignored_: The features' names (None if they have none), and the columns left out.
        notes_: What was noticed while reading and training.
    """

    _saved: Saved

    def __init__(
        self,
        latent_dim: int = 2,
        method: str = "vanilla",
        scale: str = "auto",
        *,
        method_options: Mapping[str, Any] | None = None,
        network: str = "dense",
        lipschitz: float | None = None,
        effort: float = 1.0,
        epochs: int | None = None,
        split: str = "auto",
        keep_outliers: bool = False,
        seed: int = 0,
    ) -> None:
        self.latent_dim = latent_dim
        self.method = method
        self.scale = scale
        self.method_options = method_options
        self.network = network
        self.lipschitz = lipschitz
        self.effort = effort
        self.epochs = epochs
        self.split = split
        self.keep_outliers = keep_outliers
        self.seed = seed

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        validation: Any = None,
        hooks: Sequence[Hook] = (),
        checkpoints: str | Path | None = None,
    ) -> Self:
        """Train on the rows of `X`. `y` is ignored. A large .npy or Parquet file is streamed.

        Args:
            validation: Rows for early stopping. Without them, a tenth of `X` is set aside.
            hooks: Each is called with a `Check` about twenty times during training.
            checkpoints: A folder in which the same call, made again, resumes.
        """
        named_scale = None if self.scale == "auto" else self.scale
        recipe = Recipe(
            self.latent_dim,
            FitOptions(self.network, self.lipschitz, self.effort, self.epochs, self.seed),
            RowOptions(named_scale, self.split, self.keep_outliers, self.seed),
            self.method,
            self.method_options,
        )
        data, fixed_units = training_data(X), self.lipschitz is not None
        require_trainable(self.latent_dim, data.values.shape[1])
        rows = prepare_rows(
            data,
            recipe.rows,
            scale=ScaleChoice.of(data, named_scale, network=self.network, fixed_units=fixed_units),
            validation=None if validation is None else checked(validation),
            set_test_aside=False,
        )
        trained = recipe.fit(
            rows, hooks=hooks, checkpoints=None if checkpoints is None else Path(checkpoints)
        )
        notes = [*rows.notes, *[DRIFT] * rows.drifts]
        if fixed_units and named_scale is None:
            notes.append(f"The scaling is {rows.scaling.kind}, since {rows.scale.why}.")
        saved = recipe.saved(trained.model, rows, (*notes, *trained.notes))
        return self._become(saved.with_parameters(scale=self.scale))

    @by_parts(np.concatenate)
    def transform(self, X: Any) -> np.ndarray:
        """Each row's code, in [0, 1]^l."""
        rows = self._scaled(X)
        return self.model_.encode(rows)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Rows in the data's own units and shape. Codes outside [0, 1] are clipped to it.

        An ordered model takes codes of any width up to its own. A code does not hold its row's total, so
        under ``scale="counts"`` the rows are expected counts at the common depth, ``scaling_.counts.depth``.
        """
        check_is_fitted(self)
        codes = read_codes(checked(X), self.model_.latent_dim, self.ordered_).values
        rows = self.scaling_.invert(self.model_.decode(codes.astype(np.float32)))
        return rows.reshape(len(rows), *self.feature_shape_)

    @by_parts(np.concatenate)
    def row_errors(self, X: Any, width: int | None = None) -> np.ndarray:
        """Each row's error, which is large for rows unlike the training rows. `width` is as in `narrowed`."""
        rows = self._scaled(X)
        width = self.model_.latent_dim if width is None else self._checked_width(width)
        return self.model_.errors_by_width(rows, [width], own_weights)[0]

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's error, negated: by scikit-learn's convention, lower is more abnormal."""
        return -self.row_errors(X)

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the variance that is kept: 1 − error ÷ the error of predicting the training mean."""
        if is_matrix(X):
            return share_kept(self.total_error(X), self.baseline_error(X))
        rows = self._scaled(X)
        return share_kept(self.model_.row_errors(rows).sum(), self._baseline(rows))

    @by_parts(sum)
    def total_error(self, X: Any) -> float:
        """The error summed over rows. Unlike in `row_errors`, a masked cell counts as its column does."""
        rows = self._scaled(X)
        return float(self.model_.row_errors(rows).sum())

    @by_parts(sum)
    def baseline_error(self, X: Any) -> float:
        """The error of predicting the training mean, summed over rows, so that parts of a file add up."""
        return self._baseline(self._scaled(X))

    def narrowed(self, width: int) -> Autoencoder:
        """An ordered model cut to its first `width` units: a fitted model with its own `lipschitz_`."""
        width = self._checked_width(width)
        return restored(self._saved.narrowed(width))

    @by_parts(np.concatenate)
    def least_widths(self, X: Any, max_error: float) -> np.ndarray:
        """For each row, the fewest units of an ordered model that meet `max_error`; 0 where none do."""
        require_positive("max_error", max_error)
        rows = self._scaled(X)
        self._require_ordered()
        met = (
            self.model_.errors_by_width(rows, range(1, self.model_.latent_dim + 1), own_weights) <= max_error
        )
        return np.where(met.any(axis=0), met.argmax(axis=0) + 1, 0)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """``code_0``, ``code_1`` and so on. `input_features` must be columns that `transform` takes."""
        check_is_fitted(self)
        if input_features is not None:
            check_feature_names(self._saved.schema, input_features)
        return np.array(code_names(self.model_.latent_dim), dtype=object)

    def read(self, source: Any, options: ReadOptions = UNSET) -> Dataset:
        """The model's features from any source, read as the training data was, with the other columns."""
        check_is_fitted(self)
        return self._saved.schema.read(source, options)

    def read_parts(self, source: Any, options: ReadOptions = UNSET) -> Iterator[Dataset]:
        """As `read`, in parts that fit in memory. Some may have no rows."""
        check_is_fitted(self)
        return self._saved.schema.read_parts(source, options)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model into a folder, atomically. Other files there are left as they are.

        Earlier models are replaced only with `overwrite`, and then every size that the folder held goes.
        """
        check_is_fitted(self)
        write_models(path, [self._saved], self.model_.latent_dim, overwrite=overwrite)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _become(self, saved: Saved) -> Self:
        schema = saved.schema
        self.lipschitz_ = saved.model.lipschitz()
        self._saved, self.model_, self.scaling_, self.notes_ = (
            saved,
            saved.model,
            saved.scaling,
            saved.training.notes,
        )
        self.ordered_, self.distance_scale_ = saved.training.ordered, saved.training.distance_scale
        self.columns_, self.ignored_, self.feature_shape_ = (
            schema.columns,
            schema.ignored,
            schema.feature_shape,
        )
        self.n_features_in_ = len(schema.means)
        if schema.named:
            self.feature_names_in_ = np.array(schema.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _scaled(self, x: Any) -> np.ndarray:
        check_is_fitted(self)
        x = checked(self._saved.schema.with_names(x))
        if (
            isinstance(x, np.ndarray)
            and x.dtype.names is None
            and (self.columns_ is None or self._saved.schema.named)
        ):
            features = math.prod(x.shape[1:])
            if features != self.n_features_in_:
                raise InputError(
                    f"X has {features} features, but Autoencoder is expecting {self.n_features_in_} features "
                    "as input."
                )
        data = self.read(x)
        if data.dropped_rows and not isinstance(x, Dataset):
            fault = "no measured value" if data.masked else "a missing value"
            raise InputError(
                f"Row {data.dropped_rows[0]} (counted from 0) has {fault}, and every row needs "
                "a result. Fill it, or pass model.read(x), which leaves such rows out."
            )
        if data.masked and data.filled is not None and self.model_.filler is None:
            mask = read_option("missing", "mask")
            raise InputError(
                f"The model was trained without {mask}, so it cannot skip missing cells. Train it with "
                f"{mask}, or use {read_option('missing', 'drop')}."
            )
        return data.with_gaps(self.scaling_.apply(self.scaling_.filled(data).values))

    def _baseline(self, rows: np.ndarray) -> float:
        mean = self.scaling_.scaled_mean
        if has_gaps(rows):
            return float(column_squares(rows - mean).sum())
        return float(np.square(rows - mean).sum(dtype=np.float64))

    def _checked_width(self, width: int) -> int:
        check_is_fitted(self)
        if not isinstance(width, Integral) or not 1 <= width <= self.model_.latent_dim:
            raise InputError(
                f"The width must be a whole number from 1 to {self.model_.latent_dim}, not {width!r}."
            )
        if width < self.model_.latent_dim:
            self._require_ordered()
        return int(width)

    def _require_ordered(self) -> None:
        if not self.ordered_:
            raise InputError(
                f"This model needs all its units. Other widths need {option('method', 'ordered')}."
            )


def share_kept(error: float, baseline: float) -> float:
    return float(1 - error / baseline) if baseline else float(error == 0)


def load(path: str | Path, latent_dim: int | None = None) -> Autoencoder:
    """The model in a folder that `Autoencoder.save` or a command wrote.

    `latent_dim` picks another of the folder's sizes. Where that size was not saved, an ordered model is
    narrowed to it.
    """
    if latent_dim is not None:
        require_count("latent_dim", latent_dim)
        latent_dim = int(latent_dim)
    return restored(read_model(Path(path).expanduser(), latent_dim))


def restored(saved: Saved) -> Autoencoder:
    """The fitted estimator. Arguments that `saved` lacks have their defaults."""
    known = Autoencoder().get_params()
    parameters = {name: saved.training.parameters.get(name, usual) for name, usual in known.items()}
    return Autoencoder(**parameters)._become(saved.with_parameters(**parameters))
