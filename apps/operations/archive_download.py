from tempfile import TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.accounts.access import allow
from apps.accounts.forms import problems_to
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import operates
from apps.benchmarks.selectors import get_benchmark
from apps.operations.archive import archive


@allow(operates, on=get_benchmark)
@require_POST
def download_archive(request: HttpRequest, benchmark: Benchmark) -> HttpResponseBase:
    """Built whole before it is sent, so that a slow reader holds no snapshot open."""
    with problems_to(request):
        file = TemporaryFile()  # noqa: SIM115 (the response closes it)
        with ZipFile(file, "w", ZIP_DEFLATED) as zipped:
            for name, content in archive(benchmark.slug):
                with zipped.open(f"{benchmark.slug}/{name}", "w", force_zip64=True) as member:
                    member.writelines(content)
        file.seek(0)
        return FileResponse(file, as_attachment=True, filename=f"{benchmark.slug}-archive.zip")
    return redirect("manage", benchmark.slug)
