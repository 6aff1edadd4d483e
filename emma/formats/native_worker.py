"""The process that `native` starts: a file on standard input, Arrow streams on standard output."""

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from emma.errors import TooLarge
from emma.formats import limits, native
from emma.formats.table import LIST, UNCALCULATED, tidy

BASE_MEMORY = 900_000_000
MEMORY_PER_BYTE = 3
_FORMULA = re.compile(
    rb'<c\b[^<>]*? r="(?P<column>[A-Z]+)(?P<row>\d+)"[^<>]*(?<!/)>\s*'
    rb"<f\b[^<>]*>(?:[^<]*</f>)?\s*(?:<v>(?P<result>[^<]*)</v>|<v\s*/>)?\s*</c>"
)


def parquet_frames(raw: bytes, keeps_lists: bool) -> Iterator[pl.DataFrame]:
    scan = pl.scan_parquet(raw)
    rows = scan.select(pl.len()).collect().item()
    limits.check_shape(rows, len(scan.collect_schema()))
    columns = [text for column in scan.collect() for text in _as_text(column, keeps_lists)]
    limits.check_shape(rows, len(columns))
    yield pl.DataFrame(columns)


def _as_text(column: pl.Series, keeps_lists: bool = False) -> Iterator[pl.Series]:
    """Convert a column to text. A nested one becomes several, named as for nested JSON."""
    if isinstance(column.dtype, pl.Array):
        column = column.arr.to_list()
    if isinstance(column.dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _as_text(field.alias(f"{column.name}:{field.name}"), keeps_lists)
    elif isinstance(column.dtype, pl.List) and keeps_lists:
        with suppress(pl.exceptions.PolarsError):
            records = column.cast(pl.List(pl.String)).to_frame("v").to_struct().struct.json_encode()
            lists = records.str.strip_prefix('{"v":').str.strip_suffix("}")
            yield (LIST + lists).set(column.is_null(), None).alias(column.name)
    elif isinstance(column.dtype, pl.List):
        width = column.list.len().to_frame().max().item() or 1
        limits.check_shape(len(column), width)
        for place in range(width):
            name = column.name if width == 1 else f"{column.name}[{place}]"
            yield from _as_text(column.list.get(place, null_on_oob=True).alias(name))
    elif column.dtype.is_float():
        yield column
    else:
        with suppress(pl.exceptions.PolarsError):  # an extra column, of images for one
            yield column.cast(pl.String)


def sheet_grids(raw: bytes) -> Iterator[pl.DataFrame]:
    import fastexcel  # Parquet has no need of it

    book = fastexcel.read_excel(_mark_uncalculated(raw))
    for place in range(len(book.sheet_names)):
        sheet = book.load_sheet(place, header_row=None, skip_rows=0, dtypes="string")
        limits.check_shape(sheet.height, sheet.width)
        if sheet.visible == "visible" and sheet.width:
            numbers = book.load_sheet(place, header_row=None, skip_rows=0, dtypes="float")
            pairs = zip(sheet.to_polars(), numbers.to_polars(), strict=True)
            yield pl.DataFrame({str(i): _exact_text(*pair) for i, pair in enumerate(pairs)})


def _mark_uncalculated(raw: bytes) -> bytes:
    """The workbook, with a note in place of each formula whose stored result is a placeholder.

    A library that writes formulas cannot calculate them. It stores 0 or nothing as each result,
    and asks the spreadsheet to calculate on opening. fastexcel shows only the stored results.
    """
    with zipfile.ZipFile(io.BytesIO(raw)) as book:
        if not re.search(rb'fullCalcOnLoad="(1|true)"', book.read("xl/workbook.xml")):
            return raw
        with zipfile.ZipFile(marked := io.BytesIO(), "w") as copy:
            for name in book.namelist():
                part = book.read(name)
                copy.writestr(
                    name, _mark_sheet(part) if b"<f" in part and "worksheets/" in name else part
                )
    return marked.getvalue()


def _mark_sheet(xml: bytes) -> bytes:
    # One true result in a column shows that its writer gave them, and so that a 0 there is true.
    calculated = {
        cell["column"] for cell in _FORMULA.finditer(xml) if cell["result"] not in (None, b"", b"0")
    }
    note = rb'<c r="\g<column>\g<row>" t="inlineStr"><is><t>%s</t></is></c>' % UNCALCULATED.encode()
    return _FORMULA.sub(lambda c: c[0] if c["column"] in calculated else c.expand(note), xml)


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Merge a sheet's text and number readings: text rounds numbers, and numbers lose `007`."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(rounded, text)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")


def _cap_memory(size: int) -> None:
    if sys.platform == "linux":
        import resource  # absent on Windows

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold labels
        inherited = resource.getrlimit(resource.RLIMIT_DATA)[1]
        size = size if inherited == resource.RLIM_INFINITY else min(size, inherited)
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


def main(kind: str, budget: int, keeps_lists: bool, block_cells: int) -> int:
    _cap_memory(BASE_MEMORY + MEMORY_PER_BYTE * budget)
    try:
        raw = sys.stdin.buffer.read()
        frames = list(parquet_frames(raw, keeps_lists) if kind == "Parquet" else sheet_grids(raw))
        del raw
        # Cells may share one long string, and so hold far more text than the file does.
        texts = [column for frame in frames for column in frame if column.dtype == pl.String]
        text = sum(column.str.len_bytes().cast(pl.Int64).sum() for column in texts)
        cells = sum(frame.height * frame.width for frame in frames)
        if cells > limits.most_cells() or text > min(limits.room(), budget + 32 * cells):
            raise MemoryError
        if block_cells:
            frames = [b for f in frames for b in f.iter_slices(block_cells // max(f.width, 1) or 1)]
        streams = [tidy(frame).write_ipc_stream(None).getbuffer() for frame in frames]
    except TooLarge as error:
        sys.stdout.buffer.write(str(error).encode())
        return native.TOO_LARGE
    except MemoryError:
        sys.stdout.buffer.write(f"The {kind} file is too large unpacked. Send CSV.".encode())
        return native.TOO_LARGE
    except BaseException:  # a Rust panic is no Exception
        return native.DAMAGED
    for stream in streams:
        sys.stdout.buffer.writelines([native.LENGTH.pack(len(stream)), stream])
    return 0


if __name__ == "__main__":
    with limits.narrowed(int(sys.argv[4])):
        sys.exit(main(sys.argv[1], int(sys.argv[2]), sys.argv[3] == "1", int(sys.argv[5])))
