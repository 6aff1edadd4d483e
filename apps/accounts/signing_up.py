"""Signing up and resetting a password, where django-allauth's own way falls short."""

from typing import Any

from allauth.account import forms, views
from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.account.utils import perform_login, setup_user_email
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.http import HttpRequest

from apps.accounts.models import User


class SignupForm(forms.SignupForm):  # type: ignore[misc]
    def validate_unique_email(self, value: str) -> str:
        """Accept an address even if it is taken, since a refusal would reveal that it is.

        An address belongs to whichever account verifies it.
        """
        return value

    def save(self, request: HttpRequest) -> User:
        """Hash the password, which is slow, then save the user and address in one transaction."""
        adapter = get_adapter()
        user: User = adapter.save_user(request, adapter.new_user(request), self, commit=False)
        with transaction.atomic():
            user.save()
            setup_user_email(request, user, [EmailAddress(email=user.email)])
        return user


class SignupView(views.SignupView):  # type: ignore[misc]
    """After a double click, the second request signs in to the account that the first one made."""

    def form_valid(self, form: SignupForm) -> Any:
        try:
            return super().form_valid(form)
        except IntegrityError:
            form.full_clean()  # which now finds the username taken
            return self.form_invalid(form)

    def form_invalid(self, form: SignupForm) -> Any:
        name, email = (form.data.get(field, "").strip() for field in ("username", "email"))
        if set(form.errors) == {"username"}:
            try:
                user = get_adapter().authenticate(
                    self.request, username=name, password=form.data["password1"]
                )
            except ValidationError:  # too many wrong passwords, counted as on the sign-in page
                user = None
            if user and user.email.lower() == email.lower():
                return perform_login(self.request, user, redirect_url=self.get_success_url())
        return super().form_invalid(form)


class ResetPasswordForm(forms.ResetPasswordKeyForm):  # type: ignore[misc]
    def save(self) -> None:
        """Also revoke the tokens, which whoever had the old password could have made."""
        super().save()
        self.user.tokens.all().delete()
