"""Which teams a benchmark's own rules admit automatically, without the operator's approval.

A rule trusts only what has been proved: a verified address, or a sign-in at the host's provider. It
admits one team for each person, however many accounts or spellings of an address they use.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.conf import settings

from apps.accounts.models import Membership, Team, User
from apps.benchmarks.models import Admission, Benchmark, Entrant, Identity
from emma.secret import derive

_IGNORE_DOTS = ("gmail.com", "googlemail.com")


def mailbox(address: str) -> str:
    """Normalise an email address: `Ada+2@uni.edu` reaches the same person as `ada@uni.edu`."""
    name, _, domain = address.lower().rpartition("@")
    name = name.strip('"').partition("+")[0]
    return f"{name.replace('.', '')}@gmail.com" if domain in _IGNORE_DOTS else f"{name}@{domain}"


def identity_of(benchmark: Benchmark, who: User | Team | SocialAccount | str) -> str:
    """Return a keyed hash of an account, a team, a single sign-on or an email address."""
    name = mailbox(who) if isinstance(who, str) else f"{type(who).__name__} {who.uid}"
    # Always the first key: not every address is kept, so not all could be hashed again.
    return derive(settings.EMMA_VAULT_KEY, f"identity {benchmark.log_id} {name}").hex()


@dataclass
class Credentials:
    """What a team's members have proved about themselves."""

    identities: set[str] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)  # verified ones only
    has_single_sign_on: bool = False


def credentials_of(benchmark: Benchmark, teams: Collection[Team]) -> dict[int, Credentials]:
    """Read the credentials of each team, by its primary key, in three queries."""
    found = {team.pk: Credentials({identity_of(benchmark, team)}) for team in teams}
    members = Membership.objects.filter(team__in=teams)
    teams_of = defaultdict(list)
    for member in members.select_related("user"):
        teams_of[member.user_id].append(found[member.team_id])
        found[member.team_id].identities.add(identity_of(benchmark, member.user))
    users = members.values("user")
    for address in EmailAddress.objects.filter(user__in=users, verified=True):
        for own in teams_of[address.user_id]:
            own.identities.add(identity_of(benchmark, address.email))
            own.addresses.add(address.email.lower())
    for account in SocialAccount.objects.filter(user__in=users):
        for own in teams_of[account.user_id]:
            own.identities.add(identity_of(benchmark, account))
            own.has_single_sign_on = True
    return found


def used_identities(benchmark: Benchmark) -> set[str]:
    return set(benchmark.identities.filter(used=True).values_list("digest", flat=True))


def listed_identities(benchmark: Benchmark) -> set[str]:
    return set(benchmark.identities.filter(listed=True).values_list("digest", flat=True))


def grounds_by_rule(
    benchmark: Benchmark, teams: Sequence[Team], *, has_link: bool = False
) -> dict[int, Admission]:
    """Map the primary key of each team that a rule admits to the reason for admitting it.

    Of teams that share a person, only the first is admitted. `has_link` says that the teams came by
    an invitation link that many teams may use.
    """
    if benchmark.admits_everyone:
        return {team.pk: Admission.EVERYONE for team in teams}
    by_link, listed = has_link and benchmark.admits_by_link, listed_identities(benchmark)
    if not (by_link or listed or benchmark.admitted_domains or benchmark.admits_single_sign_on):
        return {}
    grounds, used = {}, used_identities(benchmark)
    for team, own in credentials_of(benchmark, teams).items():
        domains = {address.rpartition("@")[2] for address in own.addresses}
        met = {
            Admission.LIST: own.identities & listed,
            Admission.DOMAIN: domains.intersection(benchmark.admitted_domains),
            Admission.SINGLE_SIGN_ON: benchmark.admits_single_sign_on and own.has_single_sign_on,
            Admission.INVITATION: by_link,
        }
        ground = next((ground for ground, is_met in met.items() if is_met), None)
        if ground and used.isdisjoint(own.identities):
            grounds[team] = ground
            used |= own.identities
    return grounds


def use_identities(benchmark: Benchmark, admitted: Iterable[Entrant]) -> None:
    """Mark the identities of these teams' members as used, so that no rule admits them again.

    Only teams that were admitted for a reason in `Admission.checked` count.
    """
    checked = (
        each for each in admitted if (each.merged_into or each).admission in Admission.checked()
    )
    teams = [each.team for each in checked if each.team]
    if teams:
        found = credentials_of(benchmark, teams).values()
        digests = {each for own in found for each in own.identities}
        _store([Identity(benchmark=benchmark, digest=each, used=True) for each in digests], "used")


def class_list_of(benchmark: Benchmark) -> dict[str, str]:
    """Map each class list entry's hash to its text, which is empty once the account is erased."""
    return dict(benchmark.identities.filter(listed=True).values_list("digest", "listed_as"))


def replace_class_list(benchmark: Benchmark, entries: Mapping[str, str]) -> None:
    benchmark.identities.update(listed=False, listed_as="")
    benchmark.identities.filter(used=False).delete()
    new = [
        Identity(benchmark=benchmark, digest=digest, listed=True, listed_as=name)
        for digest, name in entries.items()
    ]
    _store(new, "listed", "listed_as")


def forget_on_class_lists(whom: Collection[User | Team | str]) -> None:
    """Erase these accounts, teams and addresses from every class list, but keep their hashes."""
    for benchmark in Benchmark.objects.filter(identities__listed=True).distinct():
        digests = [identity_of(benchmark, each) for each in whom]
        benchmark.identities.filter(digest__in=digests).update(listed_as="")


def _store(identities: Sequence[Identity], *fields: str) -> None:
    Identity.objects.bulk_create(
        identities,
        update_conflicts=True,
        unique_fields=["benchmark", "digest"],
        update_fields=fields,
    )
