"""CSV downloads in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def csv_response(
    filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> HttpResponse:
    """Pass numbers as numbers: text that a spreadsheet would run gets a leading apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_inert(header))
    writer.writerows(map(_inert, rows))
    return attachment(filename, text.getvalue(), "text/csv; charset=utf-8")


def attachment(filename: str, content: str | bytes, content_type: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return HttpResponse(content, content_type, headers=headers)


def _inert(row: Sequence[object]) -> list[object]:
    return [
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA)
        else cell
        for cell in row
    ]
