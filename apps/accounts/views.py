from uuid import UUID

from allauth.account.models import EmailAddress
from allauth.account.utils import perform_login
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import outbox, selectors, services
from apps.accounts.access import allow, anyone, is_operator, limit_email, signed_in, user_of
from apps.accounts.forms import (
    InvitationForm,
    OperatorForm,
    RenameForm,
    TeamForm,
    TokenForm,
    problems_to,
)
from apps.accounts.models import ApiToken, Invitation, Membership, OutgoingEmail, Team
from apps.accounts.rules import is_member, leads, may_remove
from apps.accounts.signing_up import SignupForm
from emma.errors import BadInput


@allow(signed_in)
def account(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/account.html")


@allow(signed_in)
def teams(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request), TeamForm(request.POST or None)
    if form.is_valid():
        with problems_to(form):
            team = services.create_team(form.cleaned_data["name"], user)
            return redirect("team_members", team.uid)
    context = {"form": form, "teams": user.teams.prefetch_related("members")}
    return render(request, "accounts/teams.html", context)


@allow(is_member, on=selectors.own_team)
@never_cache
def team_members(request: HttpRequest, team: Team) -> HttpResponse:
    form, link = InvitationForm(request.POST or None), None
    if form.is_valid():
        with problems_to(form):
            if form.cleaned_data["email"]:
                limit_email(request)
            link = services.invite(team, by=user_of(request), **form.cleaned_data)
            form = InvitationForm()
    context = {
        "team": team,
        "form": form,
        "secret": link,
        "renaming": RenameForm(initial={"name": team.name}),
        "memberships": selectors.memberships(team),
        "invitations": selectors.open_invitations().filter(team=team),
    }
    return render(request, "accounts/team.html", context)


@allow(is_member, on=selectors.own_team)
@require_POST
def leave_team(request: HttpRequest, team: Team) -> HttpResponse:
    with problems_to(request):
        services.leave_team(team, user_of(request))
        messages.success(request, f"You have left {team.name}.")
        return redirect("teams")
    return redirect("team_members", team.uid)


@allow(leads, on=selectors.own_team)
@require_POST
def rename_team(request: HttpRequest, team: Team) -> HttpResponse:
    form = RenameForm(request.POST, initial={"name": team.name})
    with problems_to(request):
        if not form.is_valid():
            raise BadInput(str(form.errors["name"][0]))
        services.rename_team(team, form.cleaned_data["name"], by=user_of(request))
        messages.success(request, f"The team is now called “{team}”.")
    return redirect("team_members", team.uid)


@allow(may_remove, on=selectors.own_teams_membership)
@require_POST
def remove_member(request: HttpRequest, membership: Membership) -> HttpResponse:
    with problems_to(request):
        services.remove_member(membership, by=user_of(request))
    return redirect("team_members", membership.team.uid)


@allow(signed_in, on=selectors.own_teams_invitation)
@require_POST
def withdraw_invitation(request: HttpRequest, invitation: Invitation) -> HttpResponse:
    invitation.delete()
    return redirect("team_members", invitation.team.uid)


@allow(signed_in)
def team_invitation(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = selectors.invitation_with(secret)
    if invitation and request.method == "POST":
        with problems_to(request):
            services.accept_invitation(invitation, user_of(request))
            return redirect("team_members", invitation.team.uid)
    status = 200 if invitation else 404
    return render(request, "accounts/invitation.html", {"invitation": invitation}, status=status)


@allow(signed_in)
@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    user, form, secret = user_of(request), TokenForm(request.POST or None), None
    if form.is_valid():
        secret, form = services.issue_token(user, **form.cleaned_data), TokenForm()
    context = {"form": form, "secret": secret, "tokens": user.tokens.all()}
    return render(request, "accounts/tokens.html", context)


@allow(signed_in, on=selectors.own_token)
@require_POST
def revoke_token(request: HttpRequest, token: ApiToken) -> HttpResponse:
    token.delete()
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("tokens")


@allow(is_operator)
def operators(request: HttpRequest) -> HttpResponse:
    form = OperatorForm(request.POST or None)
    if form.is_valid():
        with problems_to(form):
            user = selectors.user_named(form.cleaned_data["username"])
            services.set_operator(user, to=True, by=user_of(request))
            return redirect("operators")
    context = {"form": form, "operators": selectors.operators()}
    return render(request, "accounts/operators.html", context)


@allow(is_operator)
@require_POST
def dismiss_operator(request: HttpRequest, uid: UUID) -> HttpResponse:
    with problems_to(request):
        user = get_object_or_404(selectors.operators(), uid=uid)
        services.set_operator(user, to=False, by=user_of(request))
    return redirect("operators")


@allow(is_operator)
def unsent_email(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        outbox.try_again_now()
        messages.success(request, "The email is being tried again. Reload to see the result.")
        return redirect("outbox")
    unsent = OutgoingEmail.objects.defer("encrypted").order_by("-pk")
    context = {
        "page": Paginator(unsent, 50).get_page(request.GET.get("page")),
        "waiting": outbox.waiting().count(),
        "sends_email": settings.EMMA_SENDS_EMAIL,
        "days": outbox.RETRY_FOR.days,
    }
    return render(request, "accounts/outbox.html", context)


@allow(anyone)
def first_operator(request: HttpRequest, key: str) -> HttpResponse:
    if not services.is_setup_key(key):
        raise Http404
    form = None if request.user.is_authenticated else SignupForm(request.POST or None)
    if form is None and request.method == "POST":
        services.make_first_operator(user_of(request))
        return redirect("/")
    if form and form.is_valid():
        user = form.save(request)
        services.make_first_operator(user)
        # The link proves more than an email would, and the mail server may not work yet.
        EmailAddress.objects.get(user=user).set_verified()
        response: HttpResponse = perform_login(request, user, signup=True)
        return response
    return render(request, "accounts/first_operator.html", {"form": form})
