"""What a team shows to others: a receipt, and a citation."""

from dataclasses import dataclass
from datetime import UTC
from typing import Any

from django.conf import settings

from apps.audit import selectors as audit
from apps.submissions.forms import AttemptDetailsForm
from apps.submissions.models import Attempt
from apps.submissions.server import provenance_salt
from emma.ledger.digests import Opening, Parsing
from emma.ledger.signing import canonical

# BibTeX counts braces even after a backslash, so those are spelt out.
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_"}
    | {
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def upload_receipt(attempt: Attempt) -> Any:
    """Return the upload's receipt. It has the file's salt and stated provenance, but no file."""
    details = {name: getattr(attempt, name) for name in AttemptDetailsForm.base_fields}
    release = attempt.release
    parsing = None if release.takes_models else Parsing(release.terms.spec, release.seal.ids_digest)
    openings = [
        Opening("digest", bytes(attempt.salt), parsing=parsing),
        Opening("provenance_digest", provenance_salt(attempt), canonical(details)),
    ]
    return audit.receipt(attempt.accepted_entry, openings)


@dataclass(frozen=True)
class Citation:
    text: str
    bibtex: str


def citation(attempt: Attempt) -> Citation:
    release, year = attempt.release, attempt.created_at.astimezone(UTC).year
    team, url = attempt.team_name, f"{settings.EMMA_URL}{attempt.get_absolute_url()}"
    title = f"Attempt {attempt.first_number} on {release.benchmark.title}, release {release.number}"
    if attempt.model_name:
        title = f"{attempt.model_name}: {title}"
    note = f"EMMA log entry {attempt.accepted_entry.index}"
    fields = {
        "author": f"{{{team.translate(LATEX)}}}",
        "title": f"{{{title.translate(LATEX)}}}",
        "year": year,
        "note": note,
        "url": url,
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    key = f"{release.benchmark.slug}-{attempt.uid.hex[:8]}"
    return Citation(f"{team} ({year}). {title}. {note}. {url}", f"@misc{{{key},\n{lines}}}")
