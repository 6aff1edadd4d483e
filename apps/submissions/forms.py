"""The form for an attempt's note and provenance, used by the page, the API and the demo."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.core.validators import RegexValidator, URLValidator

from apps.benchmarks.models import Benchmark, Provenance
from apps.preregistration.forms import Text
from apps.preregistration.models import PreRegistration
from emma.errors import BadInput
from emma.formats import limits

_CHECKBOX = forms.BooleanField(required=False)


class AttemptDetailsForm(forms.Form):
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


class UploadForm(AttemptDetailsForm):
    """The submit page's form for an attempt's details, with a choice of pre-registration."""

    pre_registration_id = forms.ChoiceField(
        label="Pre-registration",
        required=False,
        help_text="Cite one only if this model is the one that it describes.",
    )

    def __init__(
        self,
        benchmark: Benchmark,
        citable: Sequence[PreRegistration],
        *args: Any,
        must_cite: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, required=benchmark.required_provenance, **kwargs)
        if benchmark.kind.records_decisions:
            self.fields["note"].label = "The decision that this look informs"
            self.fields["note"].help_text = "It goes into the record of looks, with the model."
        for name in benchmark.required_provenance:
            self.fields[name].label = f"{Provenance(name).label} (required)"
        choices = [
            (str(each.uid), f"{each.model_name}, version {each.version} ({each.content_hash[:8]})")
            for each in citable
        ]
        cited: Any = self.fields["pre_registration_id"]
        cited.choices = choices if must_cite else [("", "None"), *choices]
        if not citable:
            del self.fields["pre_registration_id"]

    def provenance(self) -> list[forms.BoundField]:
        return [self[name] for name in Provenance.values]


class AppealForm(forms.Form):
    text = Text(
        label="Why this attempt is not a probe",
        max_length=5000,
        widget=forms.Textarea({"rows": 4}),
        help_text="Say what changed in the model. Only your team and whoever rules read this.",
    )


def is_ticked(fields: Mapping[str, Any], name: str) -> bool:
    return bool(_CHECKBOX.clean(fields.get(name)))


def uploaded(files: Mapping[str, Any], if_missing: str) -> IO[bytes]:
    upload = files.get("file")
    if upload is None:
        raise BadInput(if_missing)
    limits.check_size(upload.size or 0)
    stream: IO[bytes] = upload.file
    return stream


def content_of(upload: "UploadedFile[bytes]") -> bytes:
    limits.check_size(upload.size or 0)
    content: bytes = upload.read()
    return content
