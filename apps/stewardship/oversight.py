"""A co-steward's statement of interests, and the resolving of flags."""

from django.core.exceptions import PermissionDenied

from apps.accounts.access import require
from apps.accounts.models import User
from apps.benchmarks.models import Benchmark, Entrant, Role
from apps.benchmarks.rules import role_of, stewards
from apps.benchmarks.writing import next_digest, record, writing
from apps.stewardship.models import Declaration, FlagRuling
from apps.submissions.models import Flag
from emma.errors import BadInput
from emma.ledger.events.governance import InterestsDeclared
from emma.ledger.events.oversight import FlagResolved
from emma.secret import new_secret, salted_digest


def declare_interests(benchmark: Benchmark, steward: User, text: str) -> Declaration:
    with writing(benchmark) as log:
        require(stewards, steward, benchmark)
        latest = benchmark.declarations.filter(steward=steward).order_by("pk").last()
        if latest and latest.text == text:
            return latest
        salt = new_secret()
        entry = record(log, InterestsDeclared(salted_digest(salt, text.encode())), steward)
        return benchmark.declarations.create(steward=steward, text=text, salt=salt, entry=entry)


def touches_operator(flag: Flag) -> bool:
    teams = [flag.attempt.entrant, *flag.others.all()]
    return any(team.kind == Entrant.Kind.OPERATOR for team in teams)


def resolve_flag(flag: Flag, resolution: str, by: User) -> None:
    """Resolve a flag. The log shows that one was resolved, but not which one or how."""
    benchmark = flag.release.benchmark
    with writing(benchmark) as log:
        flag = Flag.objects.get(pk=flag.pk)
        if not (role := role_of(by, benchmark)):
            raise PermissionDenied
        if flag.resolved_at:
            raise BadInput("This flag has been resolved already.")
        # This limit on the operator stays even after the co-steward has left.
        is_overseen = benchmark.insiders.filter(kind=Role.Kind.STEWARD).exists()
        if role == Role.Kind.OPERATOR and touches_operator(flag) and is_overseen:
            raise BadInput("This flag names the operator's team, so it is for the co-steward.")
        digest = next_digest(log, [str(flag.uid), flag.kind, flag.detail, resolution])
        entry = record(log, FlagResolved(digest), by)
        flag.resolution, flag.resolved_at = resolution, log.now
        flag.save(update_fields=["resolution", "resolved_at"])
        FlagRuling.objects.create(flag=flag, role=role, entry=entry)
