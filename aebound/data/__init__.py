"""Read data from anywhere, scale it and split it. Importing this loads nothing heavier than NumPy."""

from aebound.data.dataset import Dataset
from aebound.data.options import ReadOptions
from aebound.data.read.reader import match_columns, read_data, read_matching
from aebound.data.scale.glitches import check_glitches
from aebound.data.scale.scaling import SCALES, Scaling
from aebound.data.schema import Schema
from aebound.data.split.independence import rows_look_dependent, standard_error
from aebound.data.split.sides import SPLITS, Split, split_rows
from aebound.data.writing import check_table_path, table_writer, write_table

__all__ = [
    "SCALES",
    "SPLITS",
    "Dataset",
    "ReadOptions",
    "Scaling",
    "Schema",
    "Split",
    "check_glitches",
    "check_table_path",
    "match_columns",
    "read_data",
    "read_matching",
    "rows_look_dependent",
    "split_rows",
    "standard_error",
    "table_writer",
    "write_table",
]
