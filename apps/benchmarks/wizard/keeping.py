"""Stores the wizard's answers between screens. Files are encrypted, and deleted after hours."""

from datetime import timedelta
from enum import StrEnum
from uuid import UUID

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.http import Http404
from django.utils import timezone

from apps.accounts.access import Visitor
from apps.accounts.models import User
from apps.benchmarks.custody import embedded, files
from apps.benchmarks.models import Release, Setup
from apps.benchmarks.rules import operates
from apps.benchmarks.wizard.columns import Column
from emma.errors import Problem
from emma.formats.plan import LabelPlan
from emma.terms import Track
from emma.values import Value, from_json, to_json

LIFE = timedelta(hours=3)


class Source(StrEnum):
    FILE = "file"
    GENERATOR = "generator"
    STEWARD = "steward"


class SetupFile(StrEnum):
    LABELS = "labels"
    INPUTS = "inputs"


class Answers(Value, frozen=True):
    """What the operator has chosen so far. It is stored in the clear, so it holds no label."""

    title: str
    preset: str
    source: Source
    rows: int = 0
    generator: str = ""
    track: Track = Track.PREDICTIONS
    columns: tuple[Column, ...] = ()
    plan: LabelPlan | None = None  # once the columns have been chosen
    inputs_name: str = ""
    answer: str = ""  # the name of the answer type, or empty if the tasks may have any
    again: str = ""  # the id of the release that this is sealed in place of, if any
    # What the check for labels could not clear. It is slow, so it runs when the columns are chosen.
    unchecked: tuple[Problem, ...] | None = None


def own_setup(user: Visitor, uid: UUID) -> Setup | None:
    if not isinstance(user, User):
        return None
    setup = user.setups.filter(uid=uid, created_at__gt=timezone.now() - LIFE).first()
    if setup and answers_of(setup).source is Source.FILE:
        return setup if default_storage.exists(_name(setup, SetupFile.LABELS)) else None
    return setup


def release_to_replace(user: User | None, uid: str) -> Release | None:
    """The release that the wizard was opened to seal again, if it was."""
    if not uid:
        return None
    try:
        release = Release.objects.select_related("benchmark").get(uid=uid)
    except (Release.DoesNotExist, ValidationError):
        raise Http404 from None
    if not (user and operates(user, release.benchmark)):
        raise Http404
    return release


def answers_of(setup: Setup) -> Answers:
    return from_json(setup.answers, Answers)


def remember(setup: Setup, answers: Answers) -> None:
    setup.answers = to_json(answers)
    setup.save()


def keep(setup: Setup, which: SetupFile, content: bytes) -> None:
    name = _name(setup, which)
    files.write(name, embedded().keys.encrypt(name, content))


def kept(setup: Setup, which: SetupFile) -> bytes:
    name = _name(setup, which)
    return embedded().keys.decrypt(name, files.read(name))


def discard(setup: Setup) -> None:
    for which in SetupFile:
        default_storage.delete(_name(setup, which))
    setup.delete()


def discard_stale() -> None:
    for setup in Setup.objects.filter(created_at__lte=timezone.now() - LIFE):
        discard(setup)


def _name(setup: Setup, which: SetupFile) -> str:
    return f"setups/{setup.uid}-{which}"
