"""The home page. It shows a signed-in person a card for each benchmark that they take part in."""

from allauth.account.models import EmailAddress
from django.db.models import Q
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from apps.accounts.access import allow, anyone
from apps.accounts.models import User
from apps.accounts.selectors import open_invitations
from apps.benchmarks.models import Entrant, Role, Stage
from apps.benchmarks.people import entrants_of
from apps.benchmarks.selectors import invitations_for, open_invites, without_operator
from apps.dashboards.cards import operator_card, steward_card, submitter_card
from apps.dashboards.operator.admission import applicants
from apps.leaderboard.views import benchmarks
from apps.stewardship.schedule import awaiting_rows
from apps.submissions.admission import waiting_teams

# Each card costs a few queries, so a person with many benchmarks sees the newest.
_MOST_CARDS = 24
_MOST_APPLICANTS = 10


@allow(anyone)
def home(request: HttpRequest) -> HttpResponseBase:
    user = request.user
    if not isinstance(user, User):
        return benchmarks(request)
    roles = user.roles.select_related("benchmark__current").order_by("-benchmark")
    own = entrants_of(user)
    entrants = Entrant.objects.filter(
        Q(pk__in=own) | Q(pk__in=own.values("merged_into")), merged_into=None
    ).select_related("benchmark__current")
    # An archived benchmark that still takes attempts may yet need its teams and its co-steward.
    shown = Q(benchmark__archived=False) | Q(benchmark__current__stage=Stage.OPEN)
    entrants = entrants.filter(shown)
    stewarded = roles.filter(shown, kind=Role.Kind.STEWARD)[:_MOST_CARDS]
    operated = roles.filter(kind=Role.Kind.OPERATOR, benchmark__archived=False)[:_MOST_CARDS]
    due = awaiting_rows(user)
    sections = {
        "As co-steward": [steward_card(role) for role in stewarded],
        "As operator": [
            operator_card(role, needs_new_rows=role.benchmark in due) for role in operated
        ],
        "As submitter": [submitter_card(each) for each in entrants.order_by("-pk")[:_MOST_CARDS]],
    }
    queues = (
        (role.benchmark, list(waiting_teams(role.benchmark)[:_MOST_APPLICANTS]))
        for role in operated
    )
    unattended = without_operator().order_by("-pk")[:_MOST_CARDS] if user.is_operator else ()
    context = {
        "unattended": [(each, waiting_teams(each).count()) for each in unattended],
        "queues": [
            (benchmark, applicants(benchmark, teams)) for benchmark, teams in queues if teams
        ],
        "archived": roles.filter(benchmark__archived=True).values_list(
            "benchmark__slug", flat=True
        ),
        "sections": {title: cards for title, cards in sections.items() if cards},
        "mailed": _mailed_invitations(user),
        "invitations": invitations_for(user).select_related("benchmark"),
    }
    return render(request, "dashboards/home.html", context)


def _mailed_invitations(user: User) -> list[tuple[str, str]]:
    """Return the team or benchmark, and the address, of each invitation emailed to the user.

    Only verified addresses count. No link is returned, since only the email has it.
    """
    own = EmailAddress.objects.filter(user=user, verified=True).values("email")
    teams = open_invitations().exclude(team__members=user).alias(to=Lower("email"))
    entries = open_invites().filter(user=None).alias(to=Lower("email"))
    return [
        *teams.filter(to__in=own).values_list("team__name", "email"),
        *entries.filter(to__in=own).values_list("benchmark__title", "email"),
    ]
