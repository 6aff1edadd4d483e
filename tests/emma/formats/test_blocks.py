"""A wide table of probabilities is read in blocks, with the result that reading it whole gives."""

import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pytest

from emma.errors import BadInput, TooLarge
from emma.formats import archives, blocks, limits
from emma.formats.predictions import read_prediction_file
from emma.spec import Spec, Task

CLASSES = ("a", "b", "c", "d")
SPEC = Spec((Task(name="y", kind="probability", metric="log_loss", classes=CLASSES),))
IDS = pl.Series([f"row-{number}" for number in range(60)])
FRAME = (
    pl.DataFrame(np.random.default_rng(0).dirichlet([1] * 4, 60), schema=CLASSES)
    .insert_column(0, IDS.alias("id"))
    .sample(fraction=1, shuffle=True, seed=0)
)
CSV = FRAME.write_csv().encode()
LINES = CSV.splitlines(keepends=True)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.md", "Notes")
        archive.writestr("predictions.csv", CSV)


def outcome(raw):
    try:
        read = read_prediction_file(raw, SPEC, IDS)
    except BadInput as error:
        return str(error)
    return read.predictions["y"].tolist(), read.read_as


@pytest.fixture
def make_blocks_small(monkeypatch):
    def shrink():
        monkeypatch.setattr(archives, "CHUNK", 500)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 1500)
        monkeypatch.setattr(blocks, "BLOCK_CELLS", 100)

    return shrink


FILES = {
    "plain": CSV,
    "gzip": gzip.compress(CSV),
    "zip": written(zipped),
    "Parquet": written(FRAME.write_parquet),
    "title, BOM and CRLF": b"\xef\xbb\xbfRun 3\r\n\r\n" + CSV.replace(b"\n", b"\r\n") + b"\r\n",
    "decimal commas": CSV.replace(b",", b";").replace(b".", b","),
    "breaks in quotes": FRAME.with_columns(note=pl.lit("one\ntwo")).write_csv().encode(),
    "a word for a number": b"".join(LINES[:-1]) + LINES[-1].rpartition(b",")[0] + b",oops\n",
    "a row too many": CSV + LINES[1],
    "a row too few": b"".join(LINES[:-1]),
    "a long row": CSV[:-1] + b",1\n",
}
UNCUT = {"JSON": FRAME.write_ndjson().encode(), "UTF-16": CSV.decode().encode("utf-16")}


@pytest.mark.parametrize("form", FILES | UNCUT)
def test_blocks_give_the_values_and_the_refusals_of_the_whole_file(
    make_blocks_small, monkeypatch, form
):
    raw = (FILES | UNCUT)[form]
    whole, read_blocks, seen = outcome(raw), blocks.read_blocks, []
    make_blocks_small()
    monkeypatch.setattr(
        blocks, "read_blocks", lambda *given: (seen.append(1) or b for b in read_blocks(*given))
    )
    assert outcome(raw) == whole
    assert isinstance(whole, str) == form.startswith("a ")
    assert (len(seen) > 1) == (form in FILES)


def test_blocks_stop_at_the_limit_on_unpacking(make_blocks_small):
    make_blocks_small()
    with limits.narrowed(len(CSV) - 1), pytest.raises(TooLarge, match="unpacked"):
        read_prediction_file(FILES["gzip"], SPEC, IDS)
