import gzip
import io

import polars as pl

from emma.formats.reader import extension_of

FRAME = pl.DataFrame({"id": ["a", "b"], "label": ["cat", "dog"]})


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_file_is_saved_under_the_extension_that_opens_it(zipped):
    table, workbook = written(FRAME.write_csv), written(FRAME.write_excel)
    files = [
        (table, ".csv"),
        (FRAME.write_json().encode("utf-16"), ".json"),
        (written(FRAME.write_parquet), ".parquet"),
        (workbook, ".xlsx"),
        (zipped({"mine.xlsx": workbook}), ".zip"),
        (gzip.compress(table), ".gz"),
    ]
    assert [extension_of(raw) for raw, _ in files] == [ending for _, ending in files]
