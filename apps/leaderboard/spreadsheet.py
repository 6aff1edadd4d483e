"""Writes CSV downloads in which a spreadsheet cannot run users' text as a formula."""

import io
from collections.abc import Iterable, Sequence

import polars as pl
from django.http import HttpResponse
from django.utils.http import content_disposition_header

_STARTS_A_FORMULA = r"^[\s\x1c-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20]"
_TEXT = pl.col(pl.String)
_INERT = (
    pl.when(_TEXT.str.contains(_STARTS_A_FORMULA)).then("'" + _TEXT).otherwise(_TEXT).name.keep()
)


def csv_response(
    filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> HttpResponse:
    """Return a CSV download. Pass numbers as numbers, since text such as "-1" is escaped."""
    return csv_of_columns(filename, header, list(zip(*rows, strict=True)))


def csv_of_columns(
    filename: str, header: Sequence[str], columns: Sequence[Sequence[object]]
) -> HttpResponse:
    content = io.BytesIO()
    for block in ([[name] for name in header], columns):
        frame = pl.DataFrame(block, orient="col", strict=False)
        frame.with_columns(_INERT).write_csv(
            content, include_header=False, quote_style="non_numeric", line_terminator="\r\n"
        )
    return attachment(filename, content.getvalue(), "text/csv; charset=utf-8")


def attachment(filename: str, content: str | bytes, content_type: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return HttpResponse(content, content_type, headers=headers)
