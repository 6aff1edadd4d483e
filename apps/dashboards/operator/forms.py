"""The forms of the operator's pages."""

from typing import Any

from django import forms
from django.http import HttpRequest

from apps.accounts.models import NAME_LENGTH, User, fold
from apps.benchmarks.forms import RecipientField
from apps.benchmarks.models import Entrant, Role
from apps.benchmarks.uploads import confirmation_field
from apps.dashboards.operator.selectors import teams_of
from apps.submissions.forms import AttemptDetailsForm

_WHO = "Username or email address"
_OR_A_LINK = "Leave it empty to get a link that you pass on yourself."


def sent(request: HttpRequest, action: str) -> dict[str, Any]:
    """Return the arguments that bind a form, but only if its own button was the one pressed."""
    pressed = request.POST.get("action") == action
    return {"data": request.POST, "files": request.FILES} if pressed else {}


class DownloadForm(forms.Form):
    download = forms.FileField(
        label="File",
        help_text="It is checked for held-out labels, and goes out as it is. A file of the same "
        "name is replaced.",
    )
    allow_unchecked = confirmation_field()


class BaselineForm(AttemptDetailsForm):
    name = forms.CharField(max_length=NAME_LENGTH, help_text="Such as “Majority class”.")
    file = forms.FileField(help_text="In the form that teams send.")

    field_order = ["name", "file"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = {name: field for name, field in self.fields.items() if field.required}


class RoleInviteForm(forms.Form):
    kind = forms.ChoiceField(
        label="Role", choices=Role.Kind.choices, initial=Role.Kind.STEWARD, widget=forms.RadioSelect
    )
    to = RecipientField(_WHO, _OR_A_LINK)


class TeamInviteForm(forms.Form):
    to = RecipientField(_WHO, _OR_A_LINK)
    reusable = forms.BooleanField(label="Any number of teams may use the link", required=False)


class AdmitForm(forms.Form):
    name = forms.CharField(label="Team name", max_length=NAME_LENGTH)


class RemovalForm(forms.Form):
    engineer = forms.ModelChoiceField(User.objects.all(), to_field_name="uid")


class MergeForm(forms.Form):
    into = forms.CharField(
        label="Merge into",
        max_length=NAME_LENGTH,
        widget=forms.TextInput({"list": "teams", "autocomplete": "off"}),
        help_text="The name of the team that remains.",
    )

    def __init__(self, team: Entrant, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.others = teams_of(team.benchmark).filter(disqualified_for="").exclude(pk=team.pk)

    def clean_into(self) -> Entrant:
        name = self.cleaned_data["into"]
        if team := self.others.filter(team__folded_name=fold(name)).first():
            return team
        raise forms.ValidationError(f"No other team that competes here is called “{name}”.")


class DisqualifyForm(forms.Form):
    reason = forms.CharField(
        max_length=1000,
        widget=forms.Textarea({"rows": 3}),
        help_text="The board shows it, and the team is sent it.",
    )
