import gzip
import io
import sys
import tracemalloc
import zipfile

import polars as pl
import pytest

from emma.errors import TooLarge
from emma.formats import limits
from emma.formats.reader import read_table

CSV = b"id,prediction\na,1\nb,0\n"


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


@pytest.fixture
def too_large(refusal):
    def message(raw):
        tracemalloc.start()
        try:
            text = refusal(read_table, raw, kind=TooLarge)
            assert tracemalloc.get_traced_memory()[1] < 30_000_000
        finally:
            tracemalloc.stop()
        return text

    return message


def test_a_gzip_bomb_is_refused_without_being_kept(too_large):
    assert "too large unpacked" in too_large(gzip.compress(bytes(10_000_000)) * 10)


def test_a_zip_bomb_is_refused_unopened(too_large, zipped):
    assert "too large unpacked" in too_large(zipped({"a.csv": bytes(40_000_000)}))


def test_a_zip_that_understates_its_size_is_refused(refusal, zipped):
    size = (1_000_000).to_bytes(4, "little")
    raw = zipped({"a.csv": bytes(1_000_000)}).replace(size, (10).to_bytes(4, "little"))
    assert "damaged" in refusal(read_table, raw)


def test_a_method_whose_output_cannot_be_bounded_is_refused(refusal, zipped):
    assert "deflate" in refusal(read_table, zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2))


def test_archives_nest_and_hold_only_so_much(too_large, zipped):
    raw = CSV
    for _ in range(limits.MAX_ARCHIVE_DEPTH):
        raw = gzip.compress(raw)
    assert len(read_table(raw)) == 2
    assert "nested" in too_large(zipped({"a.gz": raw}))
    assert "files" in too_large(zipped({f"{n}.csv": "" for n in range(1001)}))


@pytest.mark.parametrize(
    "raw", [b"[" * 10**6, b'{"a":' * 10**5, b"[" * 40 + b"1" + b"]" * 40], ids=len
)
def test_deep_json_is_refused(raw, too_large):
    assert "nested" in too_large(raw)


def test_rows_columns_and_cells_are_counted_before_they_are_read(too_large):
    assert "rows" in too_large(CSV + b"\n" * (limits.MAX_ROWS + 2000))
    assert "columns" in too_large(b"a," * 3000)
    assert "cells" in too_large(b"a," * 1500 + b"\n" * 100_000)


def test_the_limits_on_rows_and_bytes_are_exact(monkeypatch, too_large):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", len(CSV) + 4)
    assert len(read_table(CSV)) == 2
    assert "rows" in too_large(CSV + b"c,1\n")
    assert "MB" in too_large(CSV + b"c,10\n")


def test_parquet_bombs_are_refused(too_large):
    assert "rows" in too_large(parquet(pl.select(id=pl.repeat(True, limits.MAX_ROWS + 1))))
    shared_text = pl.select(id=pl.repeat("x" * 100_000, 2000, dtype=pl.Enum(["x" * 100_000])))
    assert "too large" in too_large(parquet(shared_text))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_cell_in_the_far_corner_of_a_sheet_is_refused(too_large, workbook):
    assert "too large" in too_large(workbook({"A1": ["id", "label"], "XFD1048576": [1]}))


def test_damaged_parquet_is_refused(refusal):
    assert "damaged" in refusal(read_table, parquet(pl.DataFrame({"id": [1]}))[:-20])


def test_the_reader_of_parquet_gets_none_of_the_servers_settings(monkeypatch, tmp_path):
    seen = tmp_path / "seen"
    spy = f"import os; open({str(seen)!r}, 'w').write(repr(os.environ))"
    (tmp_path / "sitecustomize.py").write_text(spy)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for name in "EMMA_VAULT_KEY", "DATABASE_URL", "AWS_SECRET_ACCESS_KEY", "ANYTHING_ELSE":
        monkeypatch.setenv(name, "hush")
    read_table(parquet(pl.DataFrame({"id": [1], "prediction": [2]})))
    assert "POLARS_MAX_THREADS" in seen.read_text()
    assert "hush" not in seen.read_text()
