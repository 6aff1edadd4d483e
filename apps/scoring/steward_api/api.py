"""What the co-steward's worker calls. The bodies are `emma.steward.messages`, in MessagePack."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import msgspec
from django.http import FileResponse, Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from apps.accounts.access import Visitor, allow_api
from apps.audit import selectors as audit
from apps.benchmarks.custody import files
from apps.benchmarks.downloads import Download, published_files
from apps.benchmarks.models import Benchmark, Custody
from apps.benchmarks.rules import stewards
from apps.benchmarks.selectors import get_benchmark, get_release
from apps.preregistration.models import PreRegistration
from apps.scoring.steward_api.answers import record_batch, record_cosignature, record_heartbeat
from apps.stewardship.confirming import record_report
from apps.submissions.models import Attempt
from emma.custody.storage import upload_path
from emma.errors import BadInput
from emma.steward.messages import MEDIA_TYPE, Batch, LogPage, Presence, Subject

T = TypeVar("T")

_PAGE = 5000


class _Named(NamedTuple):
    benchmark: Benchmark
    uid: UUID


def _get_named(user: Visitor, slug: str, uid: UUID) -> _Named:
    return _Named(get_benchmark(user, slug), uid)


def _stewards_its_benchmark(user: Visitor, named: _Named) -> bool:
    return stewards(user, named.benchmark)


def _get_file(user: Visitor, slug: str, number: int, name: str) -> Download:
    return Download(get_release(user, slug, number), name)


def _stewards_its_release(user: Visitor, file: Download) -> bool:
    return stewards(user, file.release.benchmark)


def _described(*, takes_body: bool = False, **more: Any) -> Callable[[Any], Any]:
    return extend_schema(
        tags=["steward"],
        request={MEDIA_TYPE: OpenApiTypes.BINARY} if takes_body else None,
        responses={(200, MEDIA_TYPE): OpenApiTypes.BINARY},
        **more,
    )


class _LogQuery(serializers.Serializer[Any]):
    start = serializers.IntegerField(min_value=0, default=0)


@_described(parameters=[OpenApiParameter("start", int, description="The first entry's index.")])
@allow_api(["GET"], stewards, on=get_benchmark)
def log_page(request: Request, benchmark: Benchmark) -> HttpResponse:
    """The next entries of the log, with a signed checkpoint that ends where they do."""
    query, log = _LogQuery(data=request.query_params), benchmark.log
    query.is_valid(raise_exception=True)
    start = min(query.validated_data["start"], log.size)
    end = min(start + _PAGE, log.size)
    entries = audit.entries(log, start, _PAGE) if end > start else []
    return _packed(
        LogPage(
            audit.log_key(log),
            audit.checkpoint(log, end),
            tuple(entries),
            end < log.size,
            audit.handovers(log),
        )
    )


@extend_schema(tags=["steward"], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
@allow_api(["GET"], _stewards_its_benchmark, on=_get_named)
def upload(request: Request, named: _Named) -> HttpResponse:
    """An upload, encrypted to the co-steward. Empty if the server does not have it."""
    held = Attempt.objects.filter(
        uid=named.uid, release__benchmark=named.benchmark, release__custody=Custody.STEWARD
    )
    content = b""
    if release := held.values_list("release__uid", flat=True).first():
        with suppress(FileNotFoundError):
            content = files.read(upload_path(str(release), str(named.uid)))
    return _reply(content, "application/octet-stream")


@_described()
@allow_api(["GET"], _stewards_its_benchmark, on=_get_named)
def subject(request: Request, named: _Named) -> HttpResponse:
    """Look up the team or pre-registration with this id, so that the co-steward can confirm it.

    A team gives its name. An approved pre-registration under co-steward custody gives its model's
    name, its content and its salt. Any other id gets an empty answer.
    """
    benchmark, uid = named
    # A token has not passed two-factor login, so it may read only what the worker must confirm.
    signed_off = PreRegistration.objects.filter(
        release__benchmark=benchmark, release__custody=Custody.STEWARD, sign_off__approved=True
    )
    if record := signed_off.filter(uid=uid).first():
        return _packed(Subject(record.model_name, bytes(record.salt), record.content))
    entrant = benchmark.entrants.filter(uid=uid).first()
    return _packed(Subject(entrant.name if entrant else ""))


@_described(operation_id="steward_published_list")
@allow_api(["GET"], stewards, on=get_benchmark)
def published(request: Request, benchmark: Benchmark) -> HttpResponse:
    """List the inputs and downloads to check for leaked labels, as release number and file name.

    The list includes files that teams cannot download yet.
    """
    return _packed([(each.release.number, each.name) for each in published_files(benchmark)])


@extend_schema(tags=["steward"], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
@allow_api(["GET"], _stewards_its_release, on=_get_file)
def published_file(request: Request, file: Download) -> FileResponse:
    """Download one of the files that `steward/published/` lists."""
    if file not in published_files(file.release.benchmark):
        raise Http404
    return file.response()


@_described(takes_body=True)
@allow_api(["POST"], stewards, on=get_benchmark)
def answers(request: Request, benchmark: Benchmark) -> HttpResponse:
    """Record signed answers, and return for each why it was refused, or null if it was not.

    Sending an answer again is harmless.
    """
    return _packed(record_batch(benchmark, _unpacked(request, Batch)))


@_described(takes_body=True)
@allow_api(["POST"], stewards, on=get_benchmark)
def presence(request: Request, benchmark: Benchmark) -> HttpResponse:
    """Record the worker's heartbeat, its co-signature, and what waits for the co-steward."""
    message = _unpacked(request, Presence)
    if message.cosigned:
        record_cosignature(benchmark, *message.cosigned)
    record_heartbeat(benchmark, message.waits)
    record_report(benchmark, message.checked, message.questions)
    return _packed(None)


def _unpacked(request: Request, kind: type[T]) -> T:
    # Read as a stream: an opening carries the inputs, and is past Django's limit for a form.
    body = request.stream.read() if request.stream else b""
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The message cannot be read: {error}") from None


def _packed(message: object) -> HttpResponse:
    return _reply(msgspec.msgpack.encode(message), MEDIA_TYPE)


def _reply(content: bytes, media_type: str) -> HttpResponse:
    return HttpResponse(content, media_type, headers={"Cache-Control": "no-store"})
