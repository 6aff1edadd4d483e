"""Creates a benchmark and its first release, from a labelled file or a generator."""

from collections.abc import Mapping
from itertools import count
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from apps.accounts.models import User
from apps.audit import services as audit
from apps.audit.models import Log
from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.models import Benchmark, Custody, Release, Role
from apps.benchmarks.services import releases, roles, traces
from apps.benchmarks.services.publishing import attach_file
from apps.benchmarks.services.settings import set_deadline
from apps.benchmarks.writing import record, writing
from emma.custody.checks import check_release
from emma.custody.custodian import check_source
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput
from emma.ledger.events.governance import BenchmarkCreated, PolicyChanged
from emma.terms import Policy, Terms


def create_benchmark(
    benchmark: Benchmark,
    source: Dataset | Generated,
    terms: Terms,
    *,
    operator: User | None = None,
    steward: User | None = None,
    deadline: Deadline | None = None,
    downloads: Mapping[str, bytes] | None = None,
    allow_unchecked: bool = False,
) -> Release:
    """Create a benchmark and seal its first release on this server, all or nothing."""
    check_new(benchmark)
    check_source(source, terms.track)
    check_release(source, terms.track, downloads or {}).enforce(allow_unchecked=allow_unchecked)
    # Sealing is slow for a large file, so it is done before the database is locked.
    signed = releases.seal_in_house(source, terms)
    with transaction.atomic():
        uid = signed.statement.release
        release = draft_benchmark(benchmark, Custody.OPERATOR, uid, operator, steward, deadline)
        release = releases.record_seal(release, signed)
        for name, content in (downloads or {}).items():
            release = attach_file(release, name, content, operator)
        return release


@transaction.atomic
def draft_benchmark(
    benchmark: Benchmark,
    custody: Custody,
    release_uid: str | None = None,
    operator: User | None = None,
    steward: User | None = None,
    deadline: Deadline | None = None,
) -> Release:
    """Save a new benchmark whose first release waits for its custodian's seal."""
    check_new(benchmark)
    try:
        benchmark.log = audit.create_log(_free_origin(benchmark))
        benchmark.save()
    except IntegrityError:
        raise _taken(benchmark) from None
    with writing(benchmark) as log:
        record(log, BenchmarkCreated(benchmark.slug), operator)
        record(log, PolicyChanged(benchmark.per_day, benchmark.budget), operator)
        traces.note_address(log, benchmark)
    for user, kind in ((operator, Role.Kind.OPERATOR), (steward, Role.Kind.STEWARD)):
        if user:
            roles.grant_role(benchmark, user, kind, by=operator)
    benchmark.current = releases.draft_release(benchmark, custody, release_uid, by=operator)
    benchmark.save(update_fields=["current"])
    return set_deadline(benchmark.current, deadline, operator)


def check_new(benchmark: Benchmark) -> None:
    Policy(benchmark.per_day, benchmark.budget)
    try:
        benchmark.clean_fields(exclude=["log", "current"])
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise BadInput(f"{field}: {messages[0]}") from None
    if benchmark.slug.startswith("-"):
        raise BadInput("An address cannot start with a dash, which commands take for an option.")
    if Benchmark.objects.filter(slug__iexact=benchmark.slug).exists():
        raise _taken(benchmark)


def _free_origin(benchmark: Benchmark) -> str:
    """Return a name for the benchmark's log that no other log has: host/slug, numbered if taken.

    A deleted benchmark's log keeps its name, so that no two histories are signed under one name.
    """
    first = f"{urlsplit(settings.EMMA_URL).hostname}/{benchmark.slug}"
    origins = (first if number == 1 else f"{first}/{number}" for number in count(1))
    return next(each for each in origins if not Log.objects.filter(origin=each).exists())


def _taken(benchmark: Benchmark) -> BadInput:
    return BadInput(f"The address “{benchmark.slug}” is not available. Choose another.")
