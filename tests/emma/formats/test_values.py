import hashlib
import json

import numpy as np
import polars as pl
import pytest

from emma.answers.spelling import answer_hash
from emma.formats.predictions import read_predictions
from emma.formats.sample import read_sample_ids, sample_file
from emma.spec import Spec, Task, TaskKind

NUMBER = Task("label", TaskKind.NUMBER, "mae")
BINARY = Task("label", TaskKind.PROBABILITY, "brier", ("0", "1"))
PETS = Task("label", TaskKind.PROBABILITY, "log_loss", ("cat", "dog", "fox"))
BUNDLE = Spec(
    (
        Task("kind", TaskKind.PROBABILITY, "log_loss", ("am", "fm", "pm")),
        Task("jammed", TaskKind.PROBABILITY, "brier", ("no", "yes")),
        Task("band", TaskKind.CLASS, "accuracy", ("L", "S")),
        Task("snr", TaskKind.NUMBER, "mae"),
    )
)


def classes(*names):
    return Task("label", TaskKind.CLASS, "accuracy", names)


def read(task, cells, separator="\t"):
    ids = pl.Series([f"r{n}" for n in range(len(cells))])
    raw = pl.DataFrame({"id": ids, "prediction": cells}).write_csv(separator=separator)
    return read_predictions(raw.encode(), Spec((task,)), ids)["label"].tolist()


def read_row(task, content):
    return read_predictions(content.encode(), Spec((task,)), pl.Series(["a"]))["label"][0].tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.000,5"], [1234, 1000.5]),
        (["1\u202f234,5", "1'000", "0,125"], [1234.5, 1000, 0.125]),
        (
            ["−2", "(3.5)", "4-", "１２", "+1E2", "[7]", "tensor(.5)"],
            [-2, -3.5, -4, 12, 100, 7, 0.5],
        ),
    ],
)
def test_numbers_are_read_as_their_column_spells_them(cells, expected):
    assert read(NUMBER, cells) == expected


@pytest.mark.parametrize(("cell", "separator"), [("1,234", "\t"), ("1.234", ";")])
def test_a_mark_that_could_mean_thousands_is_refused(cell, separator, refusal):
    message = refusal(read, NUMBER, [cell, "17"], separator)
    assert f"Line 2: `{cell}` for id `r0` is ambiguous" in message


def test_probabilities_may_be_percentages_truth_values_or_barely_over():
    assert read(BINARY, ["25 %", "TRUE", "0,125", "1.0000001"]) == [0.25, 1, 0.125, 1]


@pytest.mark.parametrize("cell", ["1.01", "-0.2", "37"])
def test_a_probability_out_of_range_is_refused(cell, refusal):
    assert f"`{cell}` for id `r1` is not a probability" in refusal(read, BINARY, ["0.5", cell])


@pytest.mark.parametrize(
    ("names", "cells", "expected"),
    [
        (("0", "1"), ["1.0", "True", " false", "[1]", "1.000e+00", "0,0"], [1, 1, 0, 1, 1, 0]),
        (("cat", "sea lion"), ["CAT", "Sea  Lion", "['cat']"], [0, 1, 0]),
        (("a", "A"), ["A", "a"], [1, 0]),
        (("0100", "100"), ["100", "0100", "100.0"], [1, 0, 1]),
        (("01", "02"), ["2", "1"], [1, 0]),
        (("1.1", "1.10"), ["1.10", "1.1"], [1, 0]),
    ],
)
def test_classes_match_across_spellings_where_that_is_unambiguous(names, cells, expected):
    assert read(classes(*names), cells) == expected


@pytest.mark.parametrize(("names", "cell"), [(("Ab", "aB"), "ab"), (("0", "1"), "0.7")])
def test_a_class_that_fits_none_or_two_is_refused(names, cell, refusal):
    assert f"`{cell}` for id `r0` is not one of" in refusal(read, classes(*names), [cell])


@pytest.mark.parametrize(
    "spellings",
    [("1", "1.0", "True", " 1 ", "1.0e+00"), ("São  Paulo", "sa\u0303o paulo"), ("2.50", "2.5")],
)
def test_open_answers_match_across_spellings(spellings):
    assert len(set(read(classes(), list(spellings)))) == 1


def test_open_answers_that_differ_stay_apart():
    cells = ["0100", "100", "-100", "1e2", "0.1", "0.01", "x²", "x2", str(2**70), str(2**70 + 1)]
    assert len(set(read(classes(), cells))) == len(cells)


def test_the_stored_hash_of_an_open_answer_never_changes():
    digest = hashlib.blake2b(b"paris", digest_size=8).hexdigest()
    assert answer_hash("Paris") == 2**62 + int(digest, 16) % 2**62 == 5868023136032194326
    assert answer_hash("-12.0") == -12


@pytest.mark.parametrize(
    "content",
    [
        "id,fox,Cat,dog\na,0.5,0.2,0.3",
        "id,prediction,prob_cat,prob_dog,prob_fox\na,fox,0.2,0.3,0.5",
        "id,label:cat,label:dog,label:fox\na,0.202,0.303,0.505",
        json.dumps([{"id": "a", "prediction": [0.2, 0.3, 0.5]}]),
        json.dumps([{"id": "a", "probs": {"fox": 0.5, "dog": 0.3, "cat": 0.2}}]),
        json.dumps({"a": {"fox": 0.5, "dog": 0.3, "cat": 0.2}}),
        json.dumps({"a": [0.2, 0.3, 0.5]}),
    ],
)
def test_each_class_finds_its_column(content):
    assert read_row(PETS, content) == pytest.approx([0.2, 0.3, 0.5])


def test_a_missing_class_or_a_wrong_sum_is_refused(refusal):
    assert "classes `fox`" in refusal(read_row, PETS, "id,cat,dog\na,0.5,0.5")
    assert "sum to `1.5`" in refusal(read_row, PETS, "id,cat,dog,fox\na,0.5,0.5,0.5")


def test_a_binary_probability_is_that_of_the_last_class():
    assert read_row(BINARY, "id,1,0\na,0.75,0.25") == 0.75
    pets = Task("label", TaskKind.PROBABILITY, "brier", ("cat", "dog"))
    assert read_row(pets, "id,dog\na,0.75") == read_row(pets, "id,cat\na,0.25") == 0.75


def test_a_probability_is_never_turned_round_or_rounded_on_a_guess(refusal):
    assert "ambiguous" in refusal(read_row, BINARY, "id,0\na,0.75")
    assert "unclear" in refusal(read_row, BINARY, "id,prediction,probability\na,1,0.75")
    one_two = Task("label", TaskKind.PROBABILITY, "brier", ("1", "2"))
    assert "unclear" in refusal(read_row, one_two, "id,0,1\na,0.25,0.75")


def test_a_bundle_is_one_file_or_a_zip_with_one_for_each_task(zipped, refusal):
    wide = b"snr,id,kind:fm,kind:am,kind:pm,jammed,band\n-3,a,0.5,0.25,0.25,0.9,S"
    files = {
        "out/kind.csv": "id,am,fm,pm\na,0.25,0.5,0.25",
        "out/jammed.json": '{"a": 0.9}',
        "out/band/predictions.csv": "id,prediction\na,S",
        "out/SNR.tsv": "id\tsnr\na\t-3",
    }
    for raw in (wide, zipped(files)):
        row = {k: v[0].tolist() for k, v in read_predictions(raw, BUNDLE, pl.Series(["a"])).items()}
        assert row == {"kind": [0.25, 0.5, 0.25], "jammed": 0.9, "band": 1, "snr": -3}
    del files["out/SNR.tsv"]
    files["out/jammed.json"] = '{"a": 9}'
    message = refusal(read_predictions, zipped(files), BUNDLE, pl.Series(["a"]))
    assert "Task `snr`: The archive has no file" in message
    assert "Task `jammed`: `9`" in message


@pytest.mark.parametrize(
    "spec",
    [BUNDLE, *(Spec((task,)) for task in (NUMBER, BINARY, PETS, classes(), classes("=a()", "b")))]
    + [
        Spec((Task("label", TaskKind.PROBABILITY, "log_loss", names),))
        for names in (("en", "id", "ms"), tuple(map(str, range(1000))))
    ],
)
def test_the_sample_file_passes_the_check_and_gives_back_its_ids(spec):
    ids = pl.Series(["1", "0", "007", "NA", 'a,"b"', "# 5", "-Ab3", "=1+1", "'=2", "@SUM(A1)"])
    sample = sample_file(spec, ids)
    assert read_sample_ids(sample).to_list() == ids.to_list()
    for values in read_predictions(sample, spec, ids).values():
        assert len(values) == len(ids)
        assert np.all(values == values[0])
    assert not any(mark in sample for mark in (b"\n=", b",=", b"\n@"))
