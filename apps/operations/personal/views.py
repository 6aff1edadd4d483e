import msgspec
from allauth.account.decorators import reauthentication_required
from django import forms
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from apps.accounts.access import allow, signed_in, user_of
from apps.accounts.forms import problems_to
from apps.leaderboard.spreadsheet import attachment
from apps.operations.personal import erasure
from apps.operations.personal.export import export


class ErasureForm(forms.Form):
    anonymise_teams = forms.BooleanField(
        required=False,
        label="Also remove my own teams' names, notes and provenance from the boards",
        help_text="For teams in which you are the only member. Their scores stay.",
    )
    username = forms.CharField(label="Type your username to confirm")


@allow(signed_in)
def personal_data(request: HttpRequest) -> HttpResponse:
    context = {"obstacles": erasure.obstacles(user_of(request))}
    return render(request, "operations/personal_data.html", context)


@allow(signed_in)
@never_cache
def download(request: HttpRequest) -> HttpResponse:
    content = msgspec.json.format(msgspec.json.encode(export(user_of(request))))
    return attachment("emma-personal-data.json", content, "application/json")


@allow(signed_in)
# Someone who signs in only by single sign-on has no password to give again.
@reauthentication_required(enabled=lambda request: request.user.has_usable_password())  # type: ignore[untyped-decorator]
def erase(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request), ErasureForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if form.cleaned_data["username"].casefold() != user.username.casefold():
            form.add_error("username", f"Your username is {user.username}.")
        else:
            with problems_to(form):
                erasure.erase(user, anonymise_teams=form.cleaned_data["anonymise_teams"])
                logout(request)
                messages.success(request, "Your account has been erased.")
                return redirect("home")
    if not erasure.own_teams(user).exclude(entrants=None).exists():
        del form.fields["anonymise_teams"]
    return render(request, "operations/erase.html", {"form": form})
