"""Forms that the wizard and the operator's pages share, and the form to accept an invitation."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from apps.accounts.forms import EditForm
from apps.accounts.models import NAME_LENGTH, Team, User
from apps.accounts.selectors import user_named
from apps.benchmarks.deadlines import (
    ANYWHERE_ON_EARTH,
    END_OF_DAY,
    Deadline,
    deadline_at,
    zone_names,
)
from apps.benchmarks.kinds import BenchmarkKind
from apps.benchmarks.models import Access, Provenance, Release
from emma.errors import BadInput

MOST_ATTEMPTS = 10**9
LONGEST_TEXT = 50_000


class MarkdownField(forms.CharField):
    def __init__(self, help_text: str) -> None:
        widget = forms.Textarea({"rows": 7})
        super().__init__(
            required=False, max_length=LONGEST_TEXT, widget=widget, help_text=help_text
        )

    def clean(self, value: Any) -> str:
        text: str = super().clean(value)
        return text.replace("\r\n", "\n")


class RecipientField(forms.CharField):
    """A username or an email address. It cleans to a `User`, to the address, or to "" if empty.

    An address is never matched to an account, whose address may be unverified and so belong to
    someone else.
    """

    def __init__(self, label: str, help_text: str) -> None:
        super().__init__(label=label, help_text=help_text, required=False, max_length=254)

    def clean(self, value: Any) -> User | str:
        text: str = super().clean(value)
        if "@" in text:
            validate_email(text)
            return text
        try:
            return text and user_named(text)
        except BadInput as error:
            raise ValidationError(str(error)) from None


class BenchmarkDetailsForm(EditForm):
    title = forms.CharField(max_length=120)
    description = MarkdownField("In Markdown: what the task is, and where the data is from.")
    rules = MarkdownField("In Markdown: what teams may and may not do.")
    access = forms.ChoiceField(choices=Access.choices, widget=forms.RadioSelect)
    required_provenance = forms.MultipleChoiceField(
        label="Each attempt must state",
        choices=Provenance.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *args: Any, kind: BenchmarkKind, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if kind.always_private:
            del self.fields["access"]


class PolicyForm(EditForm):
    per_day = forms.IntegerField(
        label="Daily cap",
        min_value=1,
        max_value=MOST_ATTEMPTS,
        required=False,
        help_text="A team’s attempts in any 24 hours. Empty for no cap.",
    )
    budget = forms.IntegerField(
        min_value=1,
        max_value=MOST_ATTEMPTS,
        required=False,
        help_text="A team’s attempts in all. Empty for no limit.",
    )


def _zones() -> list[tuple[str, str]]:
    titles = {ANYWHERE_ON_EARTH: "Anywhere on Earth"}
    return [(name, titles.get(name, name.replace("_", " "))) for name in zone_names()]


class DeadlineForm(EditForm):
    day = forms.DateField(
        label="Last day",
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="Empty for no deadline.",
    )
    time = forms.TimeField(
        required=False,
        widget=forms.TimeInput({"type": "time"}, "%H:%M"),
        help_text="Empty for the day’s end.",
    )
    zone = forms.ChoiceField(label="Time zone", choices=_zones, initial=ANYWHERE_ON_EARTH)

    deadline: Deadline | None = None

    @staticmethod
    def initial_for(release: Release) -> dict[str, Any]:
        if release.deadline is None:
            return {}
        local = Deadline(release.deadline, release.deadline_zone).local
        time = None if local.time() == END_OF_DAY else local.time()
        return {"day": local.date(), "time": time, "zone": release.deadline_zone}

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        if given["day"]:
            try:
                self.deadline = deadline_at(given["day"], given["time"], given["zone"])
            except BadInput as error:
                raise ValidationError({"time": str(error)}) from None
        elif given["time"] is not None:
            raise ValidationError({"day": "Give the day too, or empty the time."})


class EnterTeamForm(forms.Form):
    """Asks an invited person which of their teams enters, or the name of a new one."""

    team = forms.ModelChoiceField(
        Team.objects.none(), required=False, to_field_name="uid", empty_label="A new team"
    )
    name = forms.CharField(
        label="New team’s name",
        max_length=NAME_LENGTH,
        required=False,
        help_text="Others in the benchmark see it. You can invite your teammates afterwards.",
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = self.fields["team"]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = user.teams.all()
        if not user.teams.exists():
            del self.fields["team"]
            self.fields["name"].required = True

    def clean(self) -> None:
        given = self.cleaned_data
        if not self.errors and bool(given.get("team")) == bool(given["name"]):
            raise ValidationError("Either choose one of your teams, or name a new one.")
