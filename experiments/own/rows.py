"""The pixels that the PyTorch experiments train on, in [0, 1] and in a fixed random order."""

from pathlib import Path

import numpy as np

from aebound import read_data


def add_data_option(parser):
    parser.add_argument("--data", type=Path, help="the folder that holds mnist/")
    return parser


def pixels(name, folder, counts):
    """Disjoint tensors of so many rows of `digits` or `mnist`."""
    import torch

    mnist = "tfds:mnist:train" if folder is None else folder / "mnist" / "train-images-idx3-ubyte.gz"
    values = read_data(mnist if name == "mnist" else name).values
    chosen = np.random.default_rng(0).permutation(len(values))[: sum(counts)]
    return torch.tensor(values[chosen] / values.max(), dtype=torch.float32).split(counts)
