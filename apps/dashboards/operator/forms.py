"""The forms of the operator's pages."""

import re
from typing import Any

from django import forms
from django.conf import settings
from django.core.validators import DomainNameValidator

from apps.accounts.forms import EditForm
from apps.accounts.models import NAME_LENGTH, User, fold
from apps.benchmarks.forms import RecipientField
from apps.benchmarks.models import Benchmark, Entrant, Role
from apps.benchmarks.uploads import confirmation_field
from apps.dashboards.operator.selectors import teams_of
from apps.submissions.forms import AttemptDetailsForm

_OPEN_TO_ALL = ("gmail.com", "outlook.com", "hotmail.com", "yahoo.com", "icloud.com", "proton.me")
_WHO = "Username or email address"
_OR_A_LINK = "Leave it empty to get a link that you pass on yourself."


class DownloadForm(forms.Form):
    download = forms.FileField(
        label="File",
        help_text="It is checked for held-out labels, and goes out as it is. A file of the same "
        "name is replaced.",
    )
    leave_out_repeats = forms.BooleanField(
        required=False,
        label="Leave out rows that repeat held-out ones",
        help_text="For a training set in a CSV file. The rest of it is checked as usual.",
    )
    allow_unchecked = confirmation_field()


class BaselineForm(AttemptDetailsForm):
    name = forms.CharField(max_length=NAME_LENGTH, help_text="Such as “Majority class”.")
    file = forms.FileField(help_text="In the form that teams send.")

    field_order = ["name", "file"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = {name: field for name, field in self.fields.items() if field.required}
        self.fields["replace"] = forms.BooleanField(
            label="Replace the baseline of this name", required=False
        )


class WithdrawalForm(forms.Form):
    def __init__(self, benchmark: Benchmark, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        baselines = benchmark.entrants.filter(kind=Entrant.Kind.BASELINE)
        self.fields["baseline"] = forms.ModelChoiceField(baselines, to_field_name="uid")


class TrialForm(forms.Form):
    file = forms.FileField(help_text="In the form that teams will send.")


class DeletionForm(forms.Form):
    address = forms.CharField(
        label="Type its address", widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, benchmark: Benchmark, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._slug = benchmark.slug
        self.fields["address"].help_text = f"That is “{benchmark.slug}”."

    def clean_address(self) -> None:
        if self.cleaned_data["address"] != self._slug:
            raise forms.ValidationError(
                "That is not this benchmark's address. Nothing was deleted."
            )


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


class ClassListForm(forms.Form):
    text = forms.CharField(
        label="Addresses, usernames or team names",
        widget=forms.Textarea({"rows": 5}),
        help_text="One person or team a line. You can paste a spreadsheet’s rows.",
    )


class DomainsField(forms.CharField):
    """Gives a list of email domains, however they were separated or capitalised."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        text: str = super().clean(value)
        domains = sorted({each.lstrip("@") for each in re.findall(r"[^\s,;]+", text.lower())})
        for domain in domains:
            DomainNameValidator(message=f"“{domain}” is not a domain, such as uni.edu.")(domain)
            if domain in _OPEN_TO_ALL:
                raise forms.ValidationError(f"Anyone can make any number of addresses at {domain}.")
        if domains and not (settings.EMAIL_URL or _has_single_sign_on()):
            raise forms.ValidationError(
                "This server sends no email, so no address can be verified, and anyone could "
                "claim one at that domain. Ask its host to set up a mail server."
            )
        return domains


class AdmissionRulesForm(EditForm):
    admitted_domains = DomainsField(
        label="Email domains",
        required=False,
        max_length=2000,
        help_text="Such as uni.edu. A member needs a verified address at exactly that domain.",
    )
    admits_single_sign_on = forms.BooleanField(
        label="Admit teams with a member who uses single sign-on", required=False
    )
    admits_by_link = forms.BooleanField(
        label="Admit teams that come by a link for many teams",
        required=False,
        help_text="Whoever has the link can sign up again for another team.",
    )
    admits_everyone = forms.BooleanField(
        label="Admit everyone",
        required=False,
        help_text="One person with many teams can then lift the board far. The board says so.",
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not _has_single_sign_on():
            del self.fields["admits_single_sign_on"]


def _has_single_sign_on() -> bool:
    return bool(getattr(settings, "SOCIALACCOUNT_PROVIDERS", None))
