from collections.abc import Sequence
from typing import Any

from django import forms

from apps.accounts.forms import EditForm
from apps.benchmarks.models import Custody, Release
from apps.benchmarks.uploads import confirmation_field, labelled_file, references_field
from apps.preregistration.forms import Text
from apps.preregistration.models import PreRegistration
from apps.stewardship.models import Rotation
from apps.stewardship.rotation import LONGEST_WINDOW_DAYS, NewRows
from apps.stewardship.schedule import LONGEST_PERIOD_DAYS
from apps.submissions.forms import content_of
from emma.custody.corrections import LONGEST_REASON
from emma.metrics.scorer import read_scorer


class DeclarationForm(EditForm):
    text = Text(
        label="Your interests",
        max_length=5000,
        widget=forms.Textarea({"rows": 4}),
        help_text="Any tie to the operator or a team: work, funding, supervision or shares. If "
        "there is none, say so. It is public, with your username, and earlier versions stay.",
    )


class CorrectionForm(forms.Form):
    labels = forms.FileField(
        label="Corrected labelled file", help_text="Only its ids and labels are used."
    )
    references = references_field()
    reason = Text(
        label="Why",
        required=False,
        max_length=LONGEST_REASON,
        widget=forms.Textarea({"rows": 2}),
        help_text="Every team sees it with the results, and is sent it. Name no row and no label.",
    )
    allow_unchecked = confirmation_field()

    def __init__(self, release: Release, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not _takes_references(release):
            del self.fields["references"]


def _takes_references(release: Release) -> bool:
    return bool(release.sealed and release.terms.spec.keeps_order)


class ResolutionForm(forms.Form):
    resolution = Text(
        label="What you found, and what was done",
        max_length=5000,
        widget=forms.Textarea({"rows": 2}),
    )


class RulingForm(forms.Form):
    ruling = Text(
        label="Your reasons",
        max_length=5000,
        widget=forms.Textarea({"rows": 2}),
        help_text="The team reads them. The public sees only whether you upheld the appeal.",
    )
    decision = forms.ChoiceField(choices=[("uphold", "Uphold"), ("reject", "Reject")])


class NominationForm(forms.Form):
    team = Text(
        label="Team's name",
        max_length=100,
        widget=forms.TextInput({"list": "teams", "autocomplete": "off"}),
    )
    release = forms.IntegerField(required=False, min_value=1, widget=forms.Select)

    def __init__(self, *args: Any, releases: Sequence[Release] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(release.number, str(release)) for release in releases]
        self.fields["release"].widget = (
            forms.Select(choices=choices) if len(choices) > 1 else forms.HiddenInput()
        )


class ScheduleForm(EditForm):
    every_days = forms.IntegerField(
        label="Days that a release lasts", min_value=1, max_value=LONGEST_PERIOD_DAYS
    )
    window_days = forms.IntegerField(
        label="Days of notice",
        min_value=0,
        max_value=LONGEST_WINDOW_DAYS,
        help_text="The next release is sealed this long before it opens.",
    )


class RotationForm(forms.Form):
    labels = forms.FileField(
        label="New labelled rows", help_text="With the columns and classes of the first file."
    )
    references = references_field()
    inputs = forms.FileField(
        label="Their inputs",
        required=False,
        help_text="If they are in a file of their own. Downloads of the last release stay with it.",
    )
    scorer = forms.FileField(
        label="Another scorer",
        required=False,
        help_text="Your own Python file, in place of the current scorer or metric.",
        widget=forms.FileInput({"accept": ".py"}),
    )
    allow_overlap = forms.BooleanField(
        label="Allow rows that were used before",
        required=False,
        help_text="Their number is logged, and shown with the release.",
    )
    allow_unchecked = confirmation_field()
    cause = forms.ChoiceField(
        label="Why", choices=[(each, each.label) for each in list(Rotation.Cause)[1:]]
    )
    window = forms.IntegerField(
        label="Days until it opens",
        min_value=0,
        max_value=LONGEST_WINDOW_DAYS,
        help_text="0 closes the current release at once.",
    )

    def __init__(self, current: Release, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.takes_rows = bool(
            current.sealed and current.custody == Custody.OPERATOR and not current.seal.generator
        )
        if current.benchmark.kind.takes_registrations:
            self.fields["window"].help_text += " More gives teams time to pre-register."
        if not self.takes_rows:
            for name in "labels", "scorer", "allow_overlap", "allow_unchecked":
                del self.fields[name]
        if not (self.takes_rows and _takes_references(current)):
            del self.fields["references"]
        if not self.takes_rows or (current.takes_models and not current.takes_code):
            del self.fields["inputs"]

    def new_rows(self) -> NewRows | None:
        if not self.takes_rows:
            return None
        given = self.cleaned_data
        inputs = given.get("inputs")
        beside = (inputs.name, content_of(inputs)) if inputs else None
        scorer = read_scorer(content_of(given["scorer"])) if given["scorer"] else None
        allowed = given["allow_overlap"], given["allow_unchecked"]
        return NewRows(labelled_file(given), beside, *allowed, scorer=scorer)


class CarryOverForm(forms.Form):
    pre_registration_id = forms.ChoiceField(
        label="Pre-registration",
        required=False,
        help_text="Cite one only if this model is the one that it describes.",
    )

    def __init__(self, citable: Sequence[PreRegistration], *args: Any) -> None:
        super().__init__(*args)
        cited: Any = self.fields["pre_registration_id"]
        named = [(str(each.uid), f"{each.model_name}, version {each.version}") for each in citable]
        cited.choices = [("", "None"), *named]
        if not citable:
            del self.fields["pre_registration_id"]
