"""The forms of a hold-out's pages."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import polars as pl
from django import forms
from django.core import signing
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.text import Truncator

from apps.benchmarks.models import Release
from apps.holdouts.models import EarlierLook
from apps.holdouts.sheets.cells import EveryCellReport, read_scores, without_figures
from apps.holdouts.sheets.columns import suggest_columns
from apps.holdouts.sheets.dates import ORDERS, is_whole_date, most_ambiguous
from apps.holdouts.sheets.reading import LONGEST_TEXT, MOST_BYTES, ReportedLook, Sheet
from emma.errors import BadInput
from emma.formats.table import Table
from emma.spec import MAX_MAGNITUDE, Spec
from emma.terms import Terms
from emma.values import from_json, to_json

_ROLES = {"date": "Date", "model": "Model", "score": "Score on these rows", "decision": "Decision"}
_NO_COLUMN = "none"
_STALE = "That preview is not valid here. Choose the file again."


class DecisionForm(forms.Form):
    text = forms.CharField(max_length=LONGEST_TEXT)


class SheetForm(forms.Form):
    file = forms.FileField(label="Spreadsheet", help_text="CSV or xlsx, up to 1 MB.")

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        if file.size > MOST_BYTES:
            raise ValidationError("The file is over 1 MB. Save just the sheet that has the looks.")
        return file.read()


class ReadingForm(forms.Form):
    """Asks how to read a sheet. It guesses from the columns' names, and asks about the rest."""

    def __init__(self, table: Table, terms: Terms, chosen: QueryDict | None) -> None:
        self._table, self._terms = table, terms
        roles = [role for role in _ROLES if role != "score" or not terms.pass_or_fail]
        super().__init__(chosen or self._suggested(roles))
        columns = [(str(place), self._label(name)) for place, name in enumerate(table.columns)]
        for role in roles:
            none = [] if role == "date" else [(_NO_COLUMN, "None")]
            self._ask(role, _ROLES[role], f"Choose the {role}’s column.", [*columns, *none])
        names = {str(place): name for place, name in enumerate(table.columns)}
        picked = {role: names[self.data[role]] for role in roles if self.data.get(role) in names}
        self.sheet = Sheet(table, picked, terms) if "date" in picked else None
        if self.sheet:
            self._ask_about_rows(self.sheet)

    def _suggested(self, roles: list[str]) -> dict[str, str]:
        columns, chosen = self._table.columns, {}
        suited = suggest_columns(columns, self._terms.spec)
        for role in roles:
            if len(suited[role]) == 1:
                chosen[role] = str(columns.index(suited[role][0]))
            elif not suited[role] and role in ("model", "decision"):
                chosen[role] = _NO_COLUMN
        return chosen

    def _label(self, name: str) -> str:
        cells = self._table.frame[name].drop_nulls()
        example = str(cells[len(cells) // 2]) if len(cells) else "empty"
        if self._terms.pass_or_fail:
            name = name if name in self._table.unnamed else without_figures(name)
            example = example if is_whole_date(example) else without_figures(example)
        return f"{Truncator(name).chars(40)}: {Truncator(example).chars(24)}"

    def _ask(self, name: str, label: str, missing: str, choices: list[tuple[str, str]]) -> None:
        self.fields[name] = forms.ChoiceField(
            label=label,
            choices=[("", "Choose"), *choices],
            error_messages={"required": missing, "invalid_choice": missing},
        )

    def _ask_about_rows(self, sheet: Sheet) -> None:
        if unclear := most_ambiguous(sheet.table.frame[sheet.columns["date"]]):
            text, meanings = unclear
            orders = [(o, f"{day.day} {day:%B %Y} ({ORDERS[o]})") for o, day in meanings.items()]
            self._ask("order", f"“{text[:30]}” means", "The dates leave this open.", orders)
        if sheet.doubtful:
            line, text = next(iter(sheet.doubtful.items()))
            label = f"Rows with little but a date, as “{text[:30]}” on line {line}, are"
            kinds = [("headings", "Headings"), ("looks", "Looks")]
            self._ask("doubtful", label, "The sheet leaves this open.", kinds)

    def clean(self) -> None:
        if self.sheet and len(set(self.sheet.columns.values())) < len(self.sheet.columns):
            raise ValidationError("One column is chosen twice. Choose another, or None.")

    def read(self, today: date) -> tuple[list[ReportedLook], list[tuple[int, str]]]:
        """Return the looks of a valid form, and the line and text of each row that is left out."""
        assert self.sheet
        order, counted = self.cleaned_data.get("order", ""), self.data.get("doubtful") == "looks"
        left_out = self.sheet.headings | ({} if counted else self.sheet.doubtful)
        return self.sheet.looks(today, order, with_doubtful=counted), sorted(left_out.items())


class WithdrawalForm(forms.Form):
    reason = forms.CharField(label="What was wrong", max_length=200)
    looks = forms.TypedMultipleChoiceField(coerce=int, required=False)

    def __init__(self, data: QueryDict | None, looks: Iterable[EarlierLook]) -> None:
        super().__init__(data)
        ticked: Any = self.fields["looks"]
        ticked.choices = [(look.pk, "") for look in looks]
        ticked.error_messages["invalid_choice"] = "One of those looks is already withdrawn."

    def clean_looks(self) -> list[int] | None:
        """The ticked looks, or None for all."""
        ticked: list[int] = self.cleaned_data["looks"]
        if not ticked and "all" not in self.data:
            raise ValidationError("Tick the looks to withdraw.")
        return None if "all" in self.data else ticked


def sign_file(raw: bytes, release: Release) -> str:
    """Sign and encode the file for the preview page to send back, so it need not be stored."""
    return signing.Signer(salt=f"sheet {release.uid}").sign(signing.b64_encode(raw).decode())


def read_signed_file(packed: str, release: Release) -> bytes:
    try:
        text = signing.Signer(salt=f"sheet {release.uid}").unsign(packed)
    except signing.BadSignature:
        raise BadInput(_STALE) from None
    return signing.b64_decode(text.encode())


def sign_looks(looks: list[ReportedLook], release: Release) -> str:
    """Sign the looks into the preview page, so that exactly what the lead saw is imported."""
    return signing.dumps(to_json(looks), salt=f"looks {release.uid}", compress=True)


def read_signed_looks(packed: str, release: Release) -> list[ReportedLook]:
    """Return the looks that `sign_looks` signed for this release."""
    try:
        looks = signing.loads(packed, salt=f"looks {release.uid}")
    except signing.BadSignature:
        raise BadInput(_STALE) from None
    return [from_json(look, ReportedLook) for look in looks]


class MemoForm(forms.Form):
    estimate = forms.CharField(
        label="Cross-validated estimate",
        required=False,
        max_length=30,
        help_text="Of the same metric, from rows outside this set.",
    )
    error = forms.FloatField(
        label="Standard error of a self-reported score",
        required=False,
        min_value=1 / MAX_MAGNITUDE,
        max_value=MAX_MAGNITUDE,
        error_messages={"min_value": "Give a number above zero."},
        help_text="On the metric’s own scale, from a bootstrap over these rows.",
    )

    def __init__(self, data: QueryDict, spec: Spec, *, asks_for_error: bool) -> None:
        super().__init__(data)
        self._spec = spec
        if not asks_for_error:
            del self.fields["error"]

    def clean_estimate(self) -> float | None:
        report = EveryCellReport()
        typed = pl.Series([self.cleaned_data["estimate"] or None], dtype=pl.String)
        [estimate] = read_scores(typed, self._spec, report)
        if report.problems:
            raise ValidationError(str(report.problems[0]).replace("`", ""))
        return estimate
