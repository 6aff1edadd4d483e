"""Erases an account. The log knows people only by an opaque id, so it is never rewritten."""

from allauth.account.models import EmailAddress
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from apps.accounts.models import Invitation, Membership, OutgoingEmail, Team, User
from apps.accounts.selectors import operators
from apps.audit import services as audit
from apps.benchmarks.admission import forget_on_class_lists
from apps.benchmarks.models import Benchmark, Entrant, Invite, Stage
from apps.benchmarks.services.roles import end_role
from apps.benchmarks.services.team_changes import share_admission
from apps.benchmarks.writing import revise
from apps.submissions.models import Attempt
from emma.errors import BadInput, Problem

_UNFINISHED = [stage for stage in Stage if stage not in (Stage.CLOSED, Stage.SUPERSEDED)]
_NO_WORDS = dict.fromkeys(
    ["note", "model_name", "training_data", "code_url", "commit", "read_as"], ""
)


def obstacles(user: User) -> list[Problem]:
    """List what would be left with nobody to run it if this account were erased."""
    found = []
    if user.is_operator and not operators().exclude(pk=user.pk).exists():
        remedy = "Make someone else one first, under Operators."
        found.append(Problem("You are this site's only operator.", remedy))
    roles = user.roles.filter(benchmark__releases__stage__in=_UNFINISHED).distinct()
    for role in roles.select_related("benchmark"):
        if not role.benchmark.roles.filter(kind=role.kind).exclude(user=user).exists():
            cause = f"You are the only {role.title} of {role.benchmark}, which has not closed."
            found.append(Problem(cause, f"It needs another {role.title} first, or to close."))
    return found


def own_teams(user: User) -> QuerySet[Team]:
    """Return the teams in which the user is the only member."""
    shared = Membership.objects.exclude(user=user).values("team")
    return user.teams.exclude(pk__in=shared)


@transaction.atomic
def erase(user: User, *, anonymise_teams: bool = False) -> None:
    touched = Benchmark.objects.filter(
        Q(pk__in=user.roles.values("benchmark"))
        | Q(pk__in=Entrant.objects.filter(team__members=user).values("benchmark"))
    )
    logs = list(touched.order_by("log").values_list("log", flat=True))
    # The locks keep two last operators from leaving together, and an upload from crossing this.
    locked = {log: audit.lock(log) for log in logs}
    list(User.objects.filter(is_operator=True).order_by("pk").select_for_update(no_key=True))
    if problems := obstacles(user):
        raise BadInput(problems)

    for role in user.roles.select_related("benchmark"):
        end_role(locked[role.benchmark.log_id], role, user)
    for team in user.teams.all():
        share_admission(team)
    addresses = EmailAddress.objects.filter(user=user, verified=True)
    teams = own_teams(user) if anonymise_teams else ()
    forget_on_class_lists([user, *teams, *addresses.values_list("email", flat=True)])
    for team in own_teams(user):
        if not team.entrants.exists():
            team.delete()
        elif anonymise_teams:
            _anonymise(team)
    own = EmailAddress.objects.filter(user=user).values(lowered=Lower("email"))
    proven = own.filter(verified=True)
    for invitations in (Invitation.objects, Invite.objects):
        sent = invitations.alias(to=Lower("email"))
        sent.filter(to__in=proven).delete()
        # An unproven address may be someone else's, so the link goes on working without it.
        sent.filter(Q(to__in=own) | Q(to=user.email.lower())).update(email="")
    user.appeals.update(text="", salt=b"")
    unsent = OutgoingEmail.objects.alias(to=Lower("address"))
    unsent.filter(Q(to__in=own) | Q(to=user.email.lower())).delete()
    _end_sessions(user)
    for log in logs:
        revise(log)
    user.delete()


def _anonymise(team: Team) -> None:
    team.name = f"Former team {team.uid.hex[:12]}"
    team.save()
    team.entrants.update(name=team.name, former_names=None)
    # After a merge, the attempts are other people's too.
    alone = team.entrants.filter(merged_into=None, absorbed=None)
    Attempt.objects.filter(entrant__in=alone).update(**_NO_WORDS)


def _end_sessions(user: User) -> None:
    """Delete the user's sessions, since each holds the name that it signed in with."""
    own = [
        session.pk
        for session in Session.objects.iterator()
        if session.get_decoded().get(SESSION_KEY) == str(user.pk)
    ]
    Session.objects.filter(pk__in=own).delete()
