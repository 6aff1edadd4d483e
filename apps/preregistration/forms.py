"""The form that checks a pre-registration, from the page or the API, and the sign-off form."""

from typing import Any

from django import forms
from django.core.validators import RegexValidator
from rest_framework.validators import ProhibitSurrogateCharactersValidator

from apps.benchmarks.models import Release
from apps.preregistration.models import PreRegistration

MOST_LINES = 500  # comparing two versions takes time that grows with the square of this
TEMPLATE = {
    "architecture": "Model family: \nSize and layers: \nInputs and preprocessing: \nOutputs: ",
    "training": (
        "Training data: \nLoss: \nOptimiser and schedule: \nSeeds: \n"
        "When training stops: \nHow the submitted model is chosen: "
    ),
}


class Text(forms.CharField):
    """A text field that normalises line breaks, so that the same text always has the same hash."""

    default_validators = [ProhibitSurrogateCharactersValidator()]

    def to_python(self, value: Any) -> str:
        lines = (super().to_python(value) or "").splitlines()
        if len(lines) > MOST_LINES:
            raise forms.ValidationError(f"Keep it to {MOST_LINES} lines.")
        return "\n".join(lines)


class RegistrationForm(forms.Form):
    model_name = Text(max_length=200)
    architecture = Text(max_length=20_000, widget=forms.Textarea({"rows": 6}))
    training = Text(
        label="Training configuration",
        max_length=20_000,
        widget=forms.Textarea({"rows": 8}),
        help_text="Say enough that a stranger could tell whether you kept to it.",
    )
    model_digest = forms.CharField(
        label="Model file hash",
        required=False,
        validators=[RegexValidator(r"\A[0-9a-fA-F]{64}\Z", "Enter 64 hexadecimal digits.")],
        help_text="Optional. The SHA-256 of the one ONNX file or zip of code that you will "
        "upload. Only that file can then cite this. It is public even under embargo.",
    )
    embargoed = forms.BooleanField(
        label="Embargo the content",
        required=False,
        help_text="Only its hash is public until you lift the embargo or the release closes. "
        "Your team and the co-steward can read it; the operator's pages do not show it.",
    )

    def __init__(self, release: Release, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A draft has no track yet, so it may turn out to take models.
        self.takes_models = not release.sealed or release.takes_models
        if not self.takes_models:
            self.fields["model_digest"].widget = forms.HiddenInput()
            self.initial = {**self.initial, "model_digest": ""}

    def clean_model_digest(self) -> str:
        digest: str = self.cleaned_data["model_digest"]
        if digest and not self.takes_models:
            raise forms.ValidationError("This release takes predictions, not a model file.")
        return digest.lower()

    def clean(self) -> None:
        for name, template in TEMPLATE.items():
            if self.cleaned_data.get(name, "").split() == template.split():
                self.add_error(name, "Fill in the template, or replace it with your own words.")

    def record(self, previous: PreRegistration | None) -> PreRegistration:
        return PreRegistration(**self.cleaned_data, previous=previous)


class SignOffForm(forms.Form):
    seen_hash = forms.CharField(widget=forms.HiddenInput)
    comment = Text(
        label="Comment to the team",
        max_length=2000,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="If you return it, say what is missing. Whoever can read the content sees this.",
    )
