"""The account pages' forms, and what all forms share: showing a refusal, and editing safely."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, QueryDict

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


def sent(request: HttpRequest, action: str) -> dict[str, Any]:
    """Return the arguments that bind a form, but only if its own button was the one pressed."""
    pressed = request.POST.get("action") == action
    return {"data": request.POST, "files": request.FILES} if pressed else {}


def posted_id(request: HttpRequest, name: str) -> int | None:
    """Return the POST field `name` as a database id, or None if it cannot be one."""
    text = request.POST.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 19 else None


def as_sent(value: Any) -> list[str]:
    """A field's value as a browser would send it."""
    values = value if isinstance(value, list | tuple) else [value]
    return ["" if each is None else str(each) for each in values]


class _EditedField(forms.BoundField):
    def digest_of(self, value: Any) -> str:
        """Return a short hash of a value, the same whether it was stored or sent by a browser."""
        value = self.field.prepare_value(value)
        with suppress(forms.ValidationError):
            value = self.field.to_python(value)
        text = "\0".join(sorted(as_sent(value))).replace("\r\n", "\n")
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def seen(self) -> str:
        """The hash of the stored value. `components/field.html` puts it in a hidden input."""
        return self.digest_of(self.initial)


class EditForm(forms.Form):
    """Edits stored values, given as `initial`. A page left open cannot undo a newer change.

    A field that was changed elsewhere keeps its newer value. If it was changed here too, the form
    says so and saves nothing until it is sent again.
    """

    bound_field_class = _EditedField

    def full_clean(self) -> None:
        clashes = []
        for field in self:
            assert isinstance(field, _EditedField)
            seen = self.data.get(f"seen-{field.html_name}", field.seen)
            if seen == field.seen or (sent := field.digest_of(field.data)) == field.seen:
                continue
            if sent == seen:
                self._put(field.html_name, field.field.prepare_value(field.initial))
            else:
                clashes.append(field)
        super().full_clean()
        for field in clashes:
            self.add_error(
                field.name,
                "This was changed after you opened the page, so nothing was saved. Open the page "
                "in a new tab to compare, or save again to replace that change with yours.",
            )

    def _put(self, name: str, value: Any) -> None:
        assert isinstance(self.data, QueryDict)
        self.data = self.data.copy()
        self.data.setlist(name, as_sent(value))


class TeamForm(forms.Form):
    name = forms.CharField(
        label="Team name", max_length=NAME_LENGTH, help_text="Boards show this name."
    )


class RenameForm(EditForm):
    name = forms.CharField(
        label="New name",
        max_length=NAME_LENGTH,
        help_text="Open boards show the new name. Past attempts, closed boards and the log keep "
        "the old one.",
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
