"""What is said about an attempt. The page, the API and the demo are all checked by this form."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.validators import RegexValidator, URLValidator


class DetailsForm(forms.Form):
    note = forms.CharField(
        label="What changed",
        max_length=1000,
        required=False,
        help_text="Shown on your team's page and on the chart, as are the details below.",
    )
    model_name = forms.CharField(max_length=200, required=False)
    training_data = forms.CharField(max_length=2000, required=False)
    code_url = forms.CharField(
        label="Code address",
        max_length=500,
        required=False,
        validators=[URLValidator(["http", "https"], message="Enter an http or https address.")],
    )
    commit = forms.CharField(
        required=False,
        validators=[RegexValidator(r"\A[0-9a-fA-F]{7,64}\Z", "Enter 7 to 64 hexadecimal digits.")],
    )

    def __init__(self, *args: Any, required: Iterable[str] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in required:
            self.fields[name].required = True
            self.fields[name].error_messages["required"] = "This benchmark requires it."
