"""A practice set: rows with public labels, on which a team tries its whole pipeline for free."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeAlias

import numpy as np
import polars as pl
from msgspec import structs

from emma.advice.inputs import merge_hidden_inputs, merge_inputs
from emma.data import Dataset
from emma.disclosure import disclose
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.numbers import numbers_or_none
from emma.formats.plan import LabelPlan
from emma.formats.practice_files import INPUTS, LABELS, SAMPLE
from emma.formats.sample import INPUTS_FILE, input_files, sample_file
from emma.models import Signature, check_model, signature_of
from emma.models.code import Practice, practise
from emma.models.inputs import PRACTICE_FOLDER, PRACTICE_ROWS, PRACTICE_TABLE, held_out_inputs
from emma.scoring.evaluation import Evaluator
from emma.terms import Terms, Track

NamedFile: TypeAlias = tuple[str, bytes]


def read_set(labels: bytes, inputs: NamedFile | None, plan: LabelPlan, track: Track) -> Dataset:
    """Read a practice set with the sealed file's `plan`. It may lack groups and input columns."""
    plan = structs.replace(plan, split="", time=None, features=() if inputs else plan.features)
    try:
        dataset = read_labels(labels, plan, to_publish=True)
    except BadInput:
        dataset = read_labels(labels, structs.replace(plan, group=None), to_publish=True)
    if inputs and track is Track.CODE:
        dataset = merge_hidden_inputs(dataset, plan, *inputs)
    elif inputs:
        dataset = merge_inputs(dataset, plan, *inputs) or dataset
    if track.runs_uploads and dataset.features is None and dataset.files is None:
        raise BadInput("Models and code are run on the practice set, so give its inputs too.")
    if track is Track.MODELS and dataset.features is not None:
        dataset = replace(dataset, features=pl.DataFrame(list(map(_typed, dataset.features))))
    return dataset


def files_of_set(
    dataset: Dataset, labels: NamedFile, inputs: NamedFile | None, track: Track
) -> dict[str, bytes]:
    """Return the files to publish for a practice set, by name."""
    files = {LABELS + _ending(labels[0]): labels[1]}
    if inputs:
        is_folder = dataset.files is not None
        files[PRACTICE_FOLDER if is_folder else INPUTS + _ending(inputs[0])] = inputs[1]
    is_table = dataset.files is None and (track is Track.CODE or not inputs)
    if is_table and dataset.features is not None:
        files[PRACTICE_TABLE] = input_files(dataset.spec, dataset.ids, dataset.features)[
            INPUTS_FILE
        ]
    if not track.runs_uploads:
        files[SAMPLE] = sample_file(dataset.spec, dataset.ids)
    return files


def read_published(files: Mapping[str, bytes], plan: LabelPlan, track: Track) -> Dataset:
    """Read a practice set back from the files that `files_of_set` returned."""
    labels = next(raw for name, raw in files.items() if name.startswith(LABELS))
    inputs = (each for each in files.items() if each[0].startswith((INPUTS, PRACTICE_FOLDER)))
    return read_set(labels, next(inputs, None), plan, track)


def run(file: bytes, dataset: Dataset, terms: Terms, signature: Signature | None) -> Practice:
    """Run and score a model or code on the first rows. `signature` is None before opening."""
    count = len(dataset.ids)
    rows = dataset if count <= PRACTICE_ROWS else dataset.take(np.arange(PRACTICE_ROWS))
    described = f"{len(rows.ids):,} practice rows"
    if terms.code:
        inputs = replace(held_out_inputs(rows), described=described)
        practice = practise(file, terms.code, rows.spec, inputs)
    else:
        assert rows.features is not None
        predictions = check_model(file, signature or signature_of(dataset), rows.features)
        practice = Practice(f"The model ran on {described}.", predictions=predictions)
    return scored(practice, rows)


def scored(practice: Practice, rows: Dataset) -> Practice:
    """Return the practice result with its score in place of its predictions.

    The labels are public, so the score is rounded only for display.
    """
    # Only a custodian has the source of the organiser's own scorer.
    can_score = rows.spec.scorer is None or rows.spec.scorer.source
    predictions = practice.predictions if can_score else None
    result = predictions and Evaluator(rows.spec, rows.labels).score(predictions)
    figure = disclose(result.estimate, None) if result else None
    return replace(practice, predictions=None, figure=figure)


def _typed(cells: pl.Series) -> pl.Series:
    """Convert a column of text to numbers where possible, since a model takes numbers."""
    with suppress(pl.exceptions.PolarsError):
        return cells.cast(pl.Int64) if cells.dtype == pl.String else cells
    numbers = numbers_or_none(cells)
    return cells if numbers is None else numbers


def _ending(name: str) -> str:
    return re.sub(r"[^\w.]", "", "".join(PurePosixPath(name).suffixes[-2:]))[-16:].rstrip(".")
