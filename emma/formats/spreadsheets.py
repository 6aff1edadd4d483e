"""Keeps text in a file that EMMA writes from running as a formula in a spreadsheet."""

import re

# A sign alone does no harm, and many real ids start with one; a call or a link does.
_RISK = r"'*(?:=|[-+@].*[(|!])"
FORMULA, ESCAPED = rf"(?s)^({_RISK})", rf"(?s)^'({_RISK})"


def escape_formula(text: str) -> str:
    return re.sub(FORMULA, r"'\1", text)


def unescape_formula(text: str) -> str:
    return re.sub(ESCAPED, r"\1", text)
