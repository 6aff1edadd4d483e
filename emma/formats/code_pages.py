"""Text that is not Unicode does not say its code page, and is read as Windows-1252.

That reading stands where something known bears it out, such as a list of ids or classes, and where
the text does not count. Anywhere else it is refused, since the byte E8 is è, č, и or half a kanji.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from emma.errors import BadInput, Problem, TooLarge
from emma.formats.problems import Report
from emma.formats.table import Table

REMEDY = "Save it as UTF-8: in Excel, as “CSV UTF-8” or as a workbook."
AMBIGUOUS = "is ambiguous: the file is not in UTF-8, and code pages read it differently."
_MAY_BE_GARBLED = Problem(
    "The file is not in UTF-8, so it was read as Windows-1252, which garbles other code pages.",
    REMEDY,
)


def flag_unverified(table: Table, column: str, role: str, report: Report) -> None:
    """Report the cells of a column that would be taken on trust."""
    if table.in_code_page:
        cells = table.frame[column]
        where = "" if role == "id" else " {row}"
        cause = f"The {role} {{value}}{where} {AMBIGUOUS}"
        report.flag(cells.str.contains(r"[^\x00-\x7f]"), cells, cause, REMEDY)


@contextmanager
def blaming_code_page(in_code_page: bool) -> Iterator[None]:
    """Garbled text shows up as any other fault: an unknown id, a lost column, a broken quote."""
    try:
        yield
    except BadInput as error:
        is_named = any(problem.remedy == REMEDY for problem in error.problems)
        if not in_code_page or is_named or isinstance(error, TooLarge):
            raise
        raise BadInput([*error.problems, _MAY_BE_GARBLED]) from None
