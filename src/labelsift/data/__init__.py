"""Read users' files into a `Dataset`, and write them back with new labels."""

from labelsift.data.csv_output import csv_cell, write_csv
from labelsift.data.dataset import UNLABELLED, Column, Dataset, Kind, Labels, Source
from labelsift.data.edits import make_edits
from labelsift.data.keys import row_keys
from labelsift.data.new_rows import input_files, read_inputs
from labelsift.data.probs import match_probs
from labelsift.data.reading import read_dataset, reread
from labelsift.data.schema import Schema
from labelsift.data.writing import fixed_frame, write_fixed

__all__ = [
    "UNLABELLED",
    "Column",
    "Dataset",
    "Kind",
    "Labels",
    "Schema",
    "Source",
    "csv_cell",
    "fixed_frame",
    "input_files",
    "make_edits",
    "match_probs",
    "read_dataset",
    "read_inputs",
    "reread",
    "row_keys",
    "write_csv",
    "write_fixed",
]
