from apps.accounts.access import Visitor
from apps.accounts.models import Membership, Team
from apps.accounts.selectors import memberships


def is_member(user: Visitor, team: Team) -> bool:
    return user.is_authenticated and team.members.filter(pk=user.pk).exists()


def leads(user: Visitor, team: Team) -> bool:
    """Return whether the user is the team's longest-standing member.

    That member manages the team, so that a newcomer cannot take it over.
    """
    first = memberships(team).first()
    return first is not None and first.user == user


def may_remove(user: Visitor, membership: Membership) -> bool:
    return leads(user, membership.team)
