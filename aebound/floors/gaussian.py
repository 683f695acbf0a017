"""The floor for data that is assumed to be Gaussian."""

from aebound.floors.sample import Sample
from aebound.floors.sources import Source
from aebound.floors.spectral import gaussian_tradeoff


def gaussian_source(sample: Sample) -> Source:
    """The spectral floor for the sample's covariance, with no negentropy."""
    return Source(
        "gaussian",
        gaussian_tradeoff(sample.spectrum.variances).floors,
        note="It assumes, as asked, that the data is Gaussian.",
        why_zero="Even if the data is Gaussian, as assumed, such a decoder may reach all of it.",
    )
