"""Stores the wizard's answers between screens. Files are encrypted, and deleted after `LIFE`."""

from datetime import timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

import msgspec
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import Http404, HttpRequest
from django.utils.datastructures import MultiValueDict

from apps.accounts.access import Visitor
from apps.accounts.models import User
from apps.audit.clock import steady_now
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
    CHOSEN = "chosen"  # the files of a screen that was shown again with an error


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
    typed: dict[str, list[str]] = {}  # on the last screen, when its Back button was pressed
    # What the check for labels could not clear. It is slow, so it runs when the columns are chosen.
    unchecked: tuple[Problem, ...] | None = None


def own_setup(user: Visitor, uid: UUID) -> Setup | None:
    if not isinstance(user, User):
        return None
    setup = user.setups.filter(uid=uid, created_at__gt=steady_now() - LIFE).first()
    if setup and answers_of(setup).source is Source.FILE:
        return setup if default_storage.exists(_name(setup, SetupFile.LABELS)) else None
    return setup


def release_to_replace(user: User | None, uid: str) -> Release | None:
    """Return the release that the wizard is sealing again, or None if `uid` is empty."""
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


def begun(user: User, uid: str) -> Setup:
    """Return the setup that kept the first screen's files after an error, or else a new setup."""
    try:
        setup = user.setups.get(uid=uid)
    except (Setup.DoesNotExist, ValidationError):
        return Setup(user=user)
    return Setup(user=user) if own_setup(user, setup.uid) else setup


def chosen_files(request: HttpRequest, setup: Setup) -> MultiValueDict[str, Any]:
    """Return the request's files, plus any that `keep_chosen` stored and the form still lists."""
    chosen, wanted = MultiValueDict(dict(request.FILES.lists())), request.POST.getlist("kept")
    if wanted and default_storage.exists(_name(setup, SetupFile.CHOSEN)):
        for field, name, content in msgspec.msgpack.decode(kept(setup, SetupFile.CHOSEN)):
            if field in wanted and field not in request.FILES:
                chosen.appendlist(field, SimpleUploadedFile(name, content))
    return chosen


def keep_chosen(setup: Setup, chosen: MultiValueDict[str, Any]) -> dict[str, list[str]]:
    """Store a form's files, which a browser forgets when the form is shown again with errors.

    Return the files' names for each field.
    """
    if chosen:
        if not setup.pk:
            remember(setup, Answers("", "", Source.FILE))
        each = [(field, file) for field, files in chosen.lists() for file in files]
        packed = [(field, file.name, file.open().read()) for field, file in each]
        keep(setup, SetupFile.CHOSEN, msgspec.msgpack.encode(packed))
    return {field: [file.name for file in files] for field, files in chosen.lists()}


def discard(setup: Setup) -> None:
    for which in SetupFile:
        default_storage.delete(_name(setup, which))
    setup.delete()


def discard_stale() -> None:
    for setup in Setup.objects.filter(created_at__lte=steady_now() - LIFE):
        discard(setup)


def _name(setup: Setup, which: SetupFile) -> str:
    return f"setups/{setup.uid}-{which}"
