"""Getters. These pages exist only for a hold-out, and only for those who take part in it."""

from uuid import UUID

from django.http import Http404

from apps.accounts.access import Visitor
from apps.benchmarks import rules
from apps.benchmarks.models import Release
from apps.benchmarks.selectors import get_release
from apps.submissions.models import Attempt
from apps.submissions.selectors import get_attempt


def get_holdout(user: Visitor, slug: str, number: int | None = None) -> Release:
    release = get_release(user, slug, number)
    if not (release.benchmark.is_holdout and release.sealed):
        raise Http404
    return release


def get_look(user: Visitor, uid: UUID) -> Attempt:
    attempt = get_attempt(user, uid)
    if not attempt.release.benchmark.is_holdout:
        raise Http404
    return attempt


def takes_part(user: Visitor, subject: Release | Attempt) -> bool:
    release = subject.release if isinstance(subject, Attempt) else subject
    return rules.takes_part(user, release.benchmark)
