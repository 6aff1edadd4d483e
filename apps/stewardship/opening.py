"""What an operator should know before a release opens, and why one has not opened."""

from typing import IO

from apps.accounts.models import User
from apps.audit.clock import steady_now
from apps.benchmarks.custody import files, held, public_name
from apps.benchmarks.models import Custody, Entrant, Release, Stage
from apps.benchmarks.services.releases import expect, why_inputs_lack, why_it_cannot_open
from apps.submissions.admission import waiting_teams
from apps.submissions.validation import Checked, SubmissionValidator
from emma.errors import BadInput, Refusal


def lockout_warning(release: Release) -> str | None:
    """Warn if opening now would leave the operator's own team unable to submit."""
    if release.stage != Stage.SEALED or not release.benchmark.kind.takes_registrations:
        return None
    own = release.benchmark.entrants.filter(
        kind=Entrant.Kind.OPERATOR, merged_into=None, disqualified_for=""
    )
    standing = release.registrations.filter(withdrawn_at=None)
    team = own.exclude(pk__in=standing.filter(sign_off__approved=True).values("entrant")).first()
    if team is None:
        return None
    returned = standing.filter(entrant=team, sign_off__approved=False, next=None).exists()
    cause = "its pre-registration was returned" if returned else "it has no signed-off registration"
    return (
        f"Opening now locks the operator's team “{team}” out of {str(release).lower()}: {cause}. "
        "Only one that is signed off before the opening counts."
    )


def why_overdue(release: Release) -> str | None:
    """Return why a release has not opened though its pre-registration window has ended, or None."""
    rotation = getattr(release, "rotation", None)
    if rotation is None or rotation.opens_at > steady_now():
        return None
    if release.stage == Stage.DRAFT:
        cause: str | None = "The co-steward has yet to seal it."
    elif release.stage == Stage.OPENING:
        cause = "It waits for the co-steward's machine, and for their answer to each sign-off."
    else:
        cause = why_it_cannot_open(release) if release.stage == Stage.SEALED else None
    return cause and f"The window has ended, but {str(release).lower()} has not opened. {cause}"


def closing_warning(release: Release) -> str | None:
    """Warn if teams still wait for admission, since closing now would give them no test score."""
    if release.stage != Stage.OPEN or not (count := waiting_teams(release.benchmark).count()):
        return None
    return f"Teams that wait for admission ({count:,}) get no test score on {str(release).lower()}."


def warnings_for(release: Release) -> list[str]:
    inputs = why_inputs_lack(release) if release.stage == Stage.SEALED else None
    current = release.benchmark.current
    closing = closing_warning(current) if current and current != release else None
    found = why_overdue(release) or inputs, lockout_warning(release), closing
    return list(filter(None, found))


def try_file(release: Release, file: IO[bytes], sender: User | None) -> Checked:
    """Run the format check on a release that has not opened. Nothing is scored or logged."""
    expect(release, Stage.SEALED)
    if release.custody != Custody.OPERATOR:
        raise BadInput("Until the release opens, only the co-steward's machine has its ids.")
    # The check reads the files that opening will publish. They are served only after that.
    for name, content in held(release).open().files.items():
        files.write(public_name(release, name), content)
    if isinstance(checked := SubmissionValidator(release).schema(file, {}, sender), Refusal):
        raise BadInput(checked.problems or checked.detail)
    return checked
