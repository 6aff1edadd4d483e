import io
import zipfile

import pytest
import xlsxwriter

from emma.errors import BadInput


@pytest.fixture
def refusal():
    """The message with which a call is refused."""

    def message(call, *arguments, kind=BadInput):
        with pytest.raises(kind) as caught:
            call(*arguments)
        return str(caught.value)

    return message


@pytest.fixture(scope="session")
def zipped():
    def pack(files, method=zipfile.ZIP_DEFLATED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, method)
        return buffer.getvalue()

    return pack


@pytest.fixture(scope="session")
def workbook():
    """Each sheet is a mapping from a row's first cell, such as A1, to the row."""

    def write(*sheets):
        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd"}) as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                for start, row in rows.items():
                    sheet.write_row(start, row)
        return buffer.getvalue()

    return write
