"""The one reader of labels and predictions. docs/files.md says what it accepts."""

from emma.formats.arrays import from_arrays, predictions_from_array
from emma.formats.files import read_path, read_predictions_for
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.formats.reader import read_table
from emma.formats.sample import read_sample_ids, sample_file
from emma.formats.table import Table

__all__ = [
    "LabelPlan",
    "Table",
    "TaskPlan",
    "from_arrays",
    "predictions_from_array",
    "read_labels",
    "read_path",
    "read_predictions",
    "read_predictions_for",
    "read_sample_ids",
    "read_table",
    "sample_file",
]
