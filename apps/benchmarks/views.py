"""What a benchmark says about itself."""

import shlex

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.access import allow, anyone
from apps.benchmarks.downloads import Download, downloads_of, get_download, may_download
from apps.benchmarks.models import Provenance, Release
from apps.benchmarks.rules import may_fetch_data
from apps.benchmarks.selectors import get_release


@allow(anyone, on=get_release)
@require_safe
def about(request: HttpRequest, release: Release) -> HttpResponse:
    benchmark = release.benchmark
    earlier = benchmark.releases.filter(number__lt=release.number, opened_at__isnull=False)
    context = {
        "benchmark": benchmark,
        "release": release,
        "roles": benchmark.roles.select_related("user").order_by("kind", "pk"),
        "required": [Provenance(name).label for name in benchmark.required_provenance],
        "may_fetch_data": may_fetch_data(request.user, benchmark),
        "downloads": downloads_of(release),
        "earlier": [(each, downloads_of(each)) for each in earlier],
        "command": _submit_command(release) if release.sealed else "",
    }
    return render(request, "benchmarks/about.html", context)


@allow(may_download, on=get_download)
@require_safe
def download(request: HttpRequest, file: Download) -> FileResponse:
    return file.response()


def _submit_command(release: Release) -> str:
    benchmark = release.benchmark
    file = "model.onnx" if release.takes_models else "predictions.csv"
    words = ["emma", "submit", benchmark.slug, file, "--server", settings.EMMA_URL]
    for name in benchmark.required_provenance:
        words += [f"--{name.replace('_', '-')}", name.upper()]
    return shlex.join(words)
