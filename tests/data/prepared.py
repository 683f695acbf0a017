from aebound.data import read_data
from aebound.data.prepare import RowOptions, prepare_rows


def prepare(source, scale=None, split="auto", keep_outliers=False, seed=0, **more):
    return prepare_rows(read_data(source), RowOptions(scale, split, keep_outliers, seed), **more)
