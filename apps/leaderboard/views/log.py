"""The audit log, for people."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.access import allow, anyone
from apps.audit import selectors as audit
from apps.audit.models import Entry
from apps.benchmarks.models import Benchmark
from apps.benchmarks.selectors import get_benchmark
from apps.leaderboard import selectors
from apps.leaderboard.narration import WORDS, narrate

_PAGE_SIZE = 50


@allow(anyone, on=get_benchmark)
def audit_log(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    """Newest first, and paged by position, so that a page stays put while the log grows."""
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
        "kinds": sorted((label, name) for name, (label, _) in WORDS.items()),
        "told": narrate(benchmark, found[:_PAGE_SIZE]),
        "older": found[_PAGE_SIZE - 1].index if len(found) > _PAGE_SIZE else None,
        "is_newest": before == log.size,
    }
    return render(request, "leaderboard/log.html", context)


@allow(anyone, on=selectors.get_entry)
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
    return render(request, "leaderboard/log_entry.html", context)
