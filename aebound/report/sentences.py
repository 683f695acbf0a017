"""Each job's last word: the answer in a sentence, which claims no more than the test rows show."""

from aebound._util.spelling import option
from aebound._util.wording import percent, rounded_percent, size_ranges
from aebound.report.findings import FloorFindings, SizeFindings, TrainingFindings


def size_sentence(found: SizeFindings) -> str:
    if found.max_error is None:
        return _for_signal(found)
    sentence, signal = _for_error(found, found.max_error), found.signal_dim
    if signal is None or (found.latent_dim is not None and found.latent_dim <= signal):
        return sentence
    if signal == 0:
        return f"{sentence} The signal size is 0: no size predicted a column from the others."
    if found.latent_dim is None:
        instead = f" The signal size is {signal}: {option('keep', 'signal')} asks for that instead."
        return sentence + instead * (signal <= found.sizes[-1].latent_dim)
    return (
        f"{sentence} That is above the signal size, {signal}: the other units add little but what no other "
        "column shares, such as noise."
    )


def _for_signal(found: SizeFindings) -> str:
    if found.latent_dim is None or found.latent_dim_range is None:
        return f"The signal size cannot be told: {found.signal_reason}."
    if found.latent_dim == 0:
        return (
            "The signal size is 0, so there is no model: no column could be predicted from the others. "
            "They are noise or independent measurements, or the rows are too few to show more."
        )
    low, high = found.latent_dim_range
    span = f" (plausibly {low} to {high})" * (low < high)
    return (
        f"The signal size is {found.latent_dim}{span}: more units add little but what no other column "
        f"shares, such as noise. Its model {outcome(found)}."
    )


def share_to_keep(found: SizeFindings | FloorFindings) -> float | None:
    """The target as a share, if it is one."""
    return None if isinstance(found.keep, str) else found.keep


def _for_error(found: SizeFindings, max_error: float) -> str:
    keep = share_to_keep(found)
    goal = f"keeps {percent(keep)} of the variance" if keep else f"has an error of at most {max_error:.4g}"
    passing = (row for row in found.sizes if row.error is not None and row.error <= max_error)
    on_test = next((row.latent_dim for row in passing), None)
    but = f" That is on the validation rows; on the test rows, size {on_test} is enough."
    if found.latent_dim is None or found.latent_dim_range is None:
        tried = "listed size" if found.listed else "size that was tried" if found.best_latent_dim else "size"
        return f"No {tried} {goal}. {found.reason}{but if on_test else ''}"
    if not found.met_on_test:
        instead = f"Size {on_test} is the smallest measured that" if on_test else "No measured size"
        return (
            f"The test rows miss the target. The validation rows chose size {found.latent_dim}, but on "
            f"the test rows it {outcome(found)}. {instead} meets it there."
        )
    low, answer = found.latent_dim_range[0], smallest_size(found, f"that {goal}")
    if found.model_kind == "pca":
        answer += "; plain PCA is the best model found for it."
    elif found.pca_latent_dim is None:
        answer += "; PCA does not get there."
    elif (by_pca := found.pca_test_latent_dim) is None or by_pca > found.pca_latent_dim:
        there = f"{by_pca} on" if by_pca else "never meets it on"
        answer += f"; PCA needs {found.pca_latent_dim} on the validation rows, and {there} the test rows."
    else:
        answer += f"; PCA needs {found.pca_latent_dim}."
    answer += " That compresses nothing." * (found.latent_dim >= found.columns)
    return answer + (but if on_test and on_test < low else "")


def smallest_size(found: SizeFindings, clause: str) -> str:
    answer = f"The smallest {'listed' if found.listed else 'latent'} size {clause} is {found.latent_dim}"
    low, high = found.latent_dim_range or (0, 0)
    if found.range_is_open:
        return f"{answer} (plausibly {low} or more)"
    return answer + f" (plausibly {low} to {high})" * (low < high)


def noise_sentence(found: SizeFindings | FloorFindings) -> str:
    """What a stated noise forbids at any K, to follow another sentence."""
    if not found.noise_forbids:
        return ""
    units = (
        "1 float32 unit" if found.noise_forbids == 1 else f"{found.noise_forbids:,} or fewer float32 units"
    )
    keep = share_to_keep(found)
    goal = f"keeps {percent(keep)}" if keep else f"has an error of at most {found.max_error:.4g}"
    return f" No autoencoder with {units} {goal}; the noise alone forbids it."


def outcome(found: SizeFindings) -> str:
    """How the returned model does on the test rows, beside the target."""
    if found.max_error is None:
        return f"keeps {rounded_percent(found.kept or 0)} of the variance"
    if (keep := share_to_keep(found)) is None or found.kept is None:
        return f"has an error of {found.error:.4g}, against a target of {found.max_error:.4g}"
    kept = rounded_percent(found.kept, 1 if keep < 0.999 else 3, short_of=keep)
    return f"keeps {kept} of the variance, against a target of {percent(keep)}"


def floor_sentence(found: FloorFindings) -> str:
    first = found.sizes[0]
    if found.lipschitz is None and found.noise_forbids:
        return ""
    if found.lipschitz is None and found.max_error is not None:
        if not first.least_lipschitz:
            return f"The floors exclude no decoder from an error of {found.max_error:.4g} at these sizes."
        hedge = "probably " if first.least_lipschitz_kind == "estimated" else ""
        return (
            f"To reach an error of {found.max_error:.4g} at latent size {first.latent_dim}, a decoder "
            f"{hedge}needs K of at least {first.least_lipschitz:.3g} ({first.least_lipschitz_kind})."
        )
    limit = (
        "With float32 codes and any K" if found.lipschitz is None else f"With K at most {found.lipschitz:g}"
    )
    if found.max_error is not None:
        return f"{limit}, {_against_target(found, found.max_error)}"
    if not first.floor:
        return f"{limit}, no error can be shown to be unavoidable at these sizes."
    hedge = "probably " if first.floor_kind == "estimated" else ""
    return (
        f"{limit}, {hedge}no autoencoder of latent size {first.latent_dim} has an error below "
        f"{first.floor:.4g} ({first.floor_kind})."
    )


def training_sentence(found: TrainingFindings) -> str:
    if found.kept is None:
        return f"At latent size {found.latent_dim} the test error is {found.error:.4g}."
    kept = rounded_percent(found.kept, 2)
    pca_kept = rounded_percent(1 - found.pca_error / found.total_variance, 2)
    return (
        f"At latent size {found.latent_dim} the model keeps {kept} of the test rows' variance; "
        f"PCA keeps {pca_kept}."
    )


def _against_target(found: FloorFindings, target: float) -> str:
    out = [size.latent_dim for size in found.sizes if size.ruled_out]
    doubted = [size.latent_dim for size in found.sizes if not size.ruled_out and (size.floor or 0) > target]
    goal = f"an error of {target:.4g}"
    if len(out) == len(found.sizes):
        return f"none of these sizes can reach {goal}."
    answer = f"{size_ranges(out)} cannot reach {goal}." if out else f"no size is ruled out for {goal}."
    return answer + (f" Estimated floors also speak against {size_ranges(doubted)}." if doubted else "")
