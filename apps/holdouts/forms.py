"""The forms of a hold-out's pages."""

from typing import Any

import polars as pl
from django import forms
from django.core import signing
from django.core.exceptions import ValidationError
from django.http import QueryDict

from apps.benchmarks.models import Release
from apps.holdouts.sheets.cells import EveryCellReport, read_scores
from apps.holdouts.sheets.reading import LONGEST_TEXT, MOST_BYTES, ReportedLook
from emma.errors import BadInput
from emma.spec import MAX_MAGNITUDE, Spec
from emma.values import from_json, to_json


class DecisionForm(forms.Form):
    text = forms.CharField(max_length=LONGEST_TEXT)


class SheetForm(forms.Form):
    file = forms.FileField(label="Spreadsheet", help_text="CSV or xlsx, up to 1 MB.")

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        if file.size > MOST_BYTES:
            raise ValidationError("The file is over 1 MB. Save just the sheet that has the looks.")
        return file.read()


def sign_looks(looks: list[ReportedLook], release: Release) -> str:
    """Sign the looks into the preview page, so that exactly what the lead saw is imported."""
    return signing.dumps(to_json(looks), salt=f"looks {release.uid}", compress=True)


def read_signed_looks(packed: str, release: Release) -> list[ReportedLook]:
    """Return the looks that `sign_looks` signed for this release."""
    try:
        looks = signing.loads(packed, salt=f"looks {release.uid}")
    except signing.BadSignature:
        raise BadInput("That preview is not valid here. Choose the file again.") from None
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
