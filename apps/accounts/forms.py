"""The account pages' forms, and how any page shows a service's refusal."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from apps.accounts.models import NAME_LENGTH
from emma.errors import BadInput


@contextmanager
def problems_to(target: forms.BaseForm | HttpRequest) -> Iterator[None]:
    """Catch a service's `BadInput`, and show it as a form's errors or a request's messages."""
    try:
        yield
    except BadInput as error:
        for problem in error.problems:
            if isinstance(target, forms.BaseForm):
                target.add_error(None, str(problem))
            else:
                messages.error(target, str(problem))


class TeamForm(forms.Form):
    name = forms.CharField(
        label="Team name", max_length=NAME_LENGTH, help_text="Boards show this name."
    )


class InvitationForm(forms.Form):
    email = forms.EmailField(
        required=False,
        max_length=254,
        help_text="Leave it empty to get a link that you pass on yourself.",
    )


class TokenForm(forms.Form):
    name = forms.CharField(
        max_length=NAME_LENGTH, help_text="Where you will use it, such as “laptop”."
    )
    days = forms.TypedChoiceField(
        label="Expires after",
        coerce=int,
        choices=[(7, "A week"), (30, "A month"), (90, "Three months"), (365, "A year")],
        initial=90,
    )


class OperatorForm(forms.Form):
    username = forms.CharField(max_length=150)
