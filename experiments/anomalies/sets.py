"""Public sets, each as normal rows to train on, new normal rows and anomalies."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_breast_cancer

import aebound

TRAINING_SHARE = 0.7
MNIST_DIGITS, MNIST_ROWS = (0, 4, 8), 2400


class Problem(NamedTuple):
    training: np.ndarray
    normal: np.ndarray
    anomalies: np.ndarray


def dealt(normal: np.ndarray, anomalies: np.ndarray, draw: int) -> Problem:
    shuffled = np.random.default_rng(draw).permutation(normal)
    return Problem(*np.split(shuffled, [round(TRAINING_SHARE * len(normal))]), anomalies)


def ecg(folder: Path, draw: int) -> Problem:
    """Class 1 is the normal heartbeat."""
    table = np.loadtxt(folder / "real" / "ECG5000_TRAIN.arff", delimiter=",")
    beats, normal = table[:, :-1], table[:, -1] == 1
    return dealt(beats[normal], beats[~normal], draw)


def breast_cancer(folder: Path, draw: int) -> Problem:
    """Benign tumours are normal."""
    rows, benign = load_breast_cancer(return_X_y=True)
    return dealt(rows[benign == 1], rows[benign == 0], draw)


def mnist(folder: Path, draw: int) -> Problem:
    """One digit is normal. The official test images give the new rows."""

    def read(name: str) -> np.ndarray:
        return aebound.read_data(folder / "mnist" / f"{name}-ubyte.gz").values

    digit, test = MNIST_DIGITS[draw], read("t10k-images-idx3")
    own = read("train-images-idx3")[read("train-labels-idx1").ravel() == digit]
    normal = read("t10k-labels-idx1").ravel() == digit
    return Problem(np.random.default_rng(draw).permutation(own)[:MNIST_ROWS], test[normal], test[~normal])


SETS = {"ECG": ecg, "breast cancer": breast_cancer, "MNIST": mnist}
