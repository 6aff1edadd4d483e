"""The audit log's pages, and its export for `emma verify`."""

import msgspec
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from apps.accounts.access import Visitor, allow, allow_api, anyone
from apps.audit import selectors as audit
from apps.audit.models import Entry
from apps.audit.narration import narrate
from apps.audit.wording import wording_for
from apps.benchmarks.models import Benchmark
from apps.benchmarks.selectors import get_benchmark
from apps.leaderboard.selectors import exported_rows

_PAGE_SIZE = 50
_LINES = "application/x-ndjson"


@allow(anyone, on=get_benchmark)
def audit_log(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    """List entries, newest first. Pages go by position, so new entries do not shift them."""
    log, kind = benchmark.log, request.GET.get("type", "")
    try:
        before = min(int(request.GET.get("before", "")), log.size)
    except ValueError:
        before = log.size
    entries = log.entries.filter(index__lt=before).order_by("-index")
    found = list((entries.filter(type=kind) if kind else entries)[: _PAGE_SIZE + 1])
    context = {
        "benchmark": benchmark,
        "checkpoint": audit.checkpoint(log),
        "key": audit.log_key(log),
        "address": request.build_absolute_uri(benchmark.get_absolute_url()),
        "cosigned": log.cosignatures.order_by("size").last(),
        "stamp": log.stamps.order_by("size").last(),
        "kind": kind,
        "kinds": _kinds(benchmark),
        "lines": narrate(benchmark, found[:_PAGE_SIZE]),
        "older": found[_PAGE_SIZE - 1].index if len(found) > _PAGE_SIZE else None,
        "is_newest": before == log.size,
    }
    return render(request, "audit/log.html", context)


def _kinds(benchmark: Benchmark) -> list[tuple[str, str]]:
    """Return the title and name of each type of entry to filter by.

    Most types are about a board, so a hold-out offers only those that occur in its log.
    """
    wording = wording_for(benchmark)
    own = benchmark.log.entries.order_by().values_list("type", flat=True).distinct()
    names = wording if benchmark.kind.has_board else wording.keys() & set(own)
    return sorted((wording[name][0], name) for name in names)


def _get_entry(user: Visitor, slug: str, index: int) -> Entry:
    return get_object_or_404(get_benchmark(user, slug).log.entries, index=index)


@allow(anyone, on=_get_entry)
def log_entry(request: HttpRequest, entry: Entry) -> HttpResponse:
    benchmark = entry.log.benchmark
    context = {
        "benchmark": benchmark,
        "entry": entry,
        "sentence": narrate(benchmark, [entry])[0].sentence,
        "content": msgspec.json.format(bytes(entry.data)).decode(),
        "proof": [node.hex() for node in audit.inclusion_proof(entry.log, entry.index)],
        "checkpoint": audit.checkpoint(entry.log),
    }
    return render(request, "audit/entry.html", context)


@extend_schema(responses={(200, _LINES): OpenApiTypes.BINARY})
@allow_api(["GET"], anyone, on=get_benchmark)
def export(request: Request, benchmark: Benchmark) -> StreamingHttpResponse:
    """The log as JSON Lines, with its signed checkpoint and the boards, for `emma verify`."""
    lines = audit.export(benchmark.log, lambda: exported_rows(benchmark))
    disposition = content_disposition_header(True, f"{benchmark.slug}-log.jsonl")
    return StreamingHttpResponse(lines, _LINES, headers={"Content-Disposition": disposition})
