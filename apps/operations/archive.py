"""A benchmark's public record as plain files that open with no server.

The site's pages are rendered for a signed-out visitor, so an archive holds only what is public.
"""

import base64
import html
import re
from collections import deque
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import staticfiles_storage
from django.core.exceptions import PermissionDenied
from django.core.handlers.wsgi import WSGIRequest
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import Resolver404, resolve, reverse
from django.utils import timezone
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from apps.accounts.access import allow
from apps.accounts.forms import problems_to
from apps.audit import selectors as audit
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import operates
from apps.benchmarks.selectors import get_benchmark
from apps.leaderboard.selectors import exported_rows
from apps.operations.snapshot import snapshot
from emma.errors import BadInput

_PAGES = {
    *("board", "release_board", "before_and_after", "board_csv", "board_json", "team_page"),
    *("about", "audit_log", "registrations", "registration", "rescoring", "releases", "carried"),
    "corrections",
}
_PAGING = {"release", "page", "before"}  # a link that sorts or filters has no page of its own
# The quotes in users' text are escaped, so only the templates' and Markdown's own links match.
_LINK = re.compile(r' (href|src|data-plotly|data-board)="([^"]*)"')
_FORM = re.compile(r"<form\b.*?</form>", re.DOTALL)
_MAIN = re.compile(r"<main\b[^>]*>")
LOG = "log.jsonl"


@allow(operates, on=get_benchmark)
@require_POST
def download_archive(request: HttpRequest, benchmark: Benchmark) -> HttpResponseBase:
    """Send the archive as a zip.

    It is built whole first, so that a slow download holds no database snapshot open.
    """
    with problems_to(request):
        file = TemporaryFile()  # noqa: SIM115 (the response closes it)
        with ZipFile(file, "w", ZIP_DEFLATED) as zipped:
            for name, content in archive_files(benchmark.slug):
                with zipped.open(f"{benchmark.slug}/{name}", "w", force_zip64=True) as member:
                    member.writelines(content)
        file.seek(0)
        return FileResponse(file, as_attachment=True, filename=f"{benchmark.slug}-archive.zip")
    return redirect("manage", benchmark.slug)


def archive_files(slug: str) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield each file's name and chunks, from one snapshot. Read each file before the next."""
    with snapshot():
        try:
            benchmark = get_benchmark(AnonymousUser(), slug)
        except Http404:
            raise BadInput(f"“{slug}” is private, so it has no public record.") from None
        yield LOG, audit.export(benchmark.log, lambda: exported_rows(benchmark))
        yield from _Site(benchmark).files()


class _AnonymousRequest(WSGIRequest):
    def __init__(self, address: str) -> None:
        site, wanted = urlsplit(settings.EMMA_URL), urlsplit(address)
        super().__init__(
            {
                "REQUEST_METHOD": "GET",
                "HTTP_HOST": site.netloc,
                "PATH_INFO": wanted.path,
                "QUERY_STRING": wanted.query,
                "wsgi.url_scheme": site.scheme,
                "wsgi.input": BytesIO(),
            }
        )
        self.user = AnonymousUser()

    def answer(self) -> HttpResponse | None:
        match = self.resolver_match = resolve(self.path)
        try:
            response = match.func(self, **match.kwargs)
        except (Http404, PermissionDenied):
            return None
        return response if response.status_code == 200 else None


class _Site:
    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark, self._home = benchmark, benchmark.get_absolute_url()
        self._names = {self._home: "index.html"}
        self._waiting = deque([self._home])
        self._assets: dict[str, Path] = {}
        self._notice = render_to_string("operations/archive_notice.html", {"at": timezone.now()})

    def files(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        log = self._benchmark.log
        context = {
            "benchmark": self._benchmark,
            "checkpoint": audit.checkpoint(log),
            "key": audit.log_key(log),
        }
        page = render_to_string(
            "operations/archive_verify.html", context, _AnonymousRequest(self._home)
        )
        yield "verify.html", [self._with_local_links(page, self._home)]
        while self._waiting:
            address = self._waiting.popleft()
            if response := _AnonymousRequest(address).answer():
                name = self._names[address]
                is_page = name.endswith(".html")
                yield (
                    name,
                    [
                        self._with_local_links(response.text, address)
                        if is_page
                        else response.content
                    ],
                )
        for name, file in self._assets.items():
            yield name, [file.read_bytes()]

    def _with_local_links(self, page: str, address: str) -> bytes:
        """Point the page's links into the archive. A link to anything else becomes plain text."""

        def relink(found: re.Match[str]) -> str:
            target = self._target(found[1], html.unescape(found[2]), address)
            return f' {found[1]}="{html.escape(target)}"' if target else ""

        style = f'<link rel="stylesheet" href="{static("archive.css")}"></head>'
        page = _LINK.sub(relink, _FORM.sub("", page).replace("</head>", style, 1))
        return _MAIN.sub(lambda main: main[0] + self._notice, page, count=1).encode()

    def _target(self, attribute: str, link: str, base: str) -> str | None:
        if link.startswith(("#", "http://", "https://", "mailto:")):
            return link if attribute == "href" else None
        try:
            parts = urlsplit(urljoin(base.partition("?")[0], link))
            if parts.path.startswith(str(settings.STATIC_URL)):
                return self._asset(parts.path.removeprefix(str(settings.STATIC_URL)))
            match = resolve(parts.path)
        except (Resolver404, ValueError):
            return None
        query = sorted(pair for pair in parse_qsl(parts.query) if pair != ("page", "1"))
        address = f"{parts.path}?{urlencode(query)}".removesuffix("?")
        if attribute == "data-board":  # a page on disk may not fetch another file
            chart = _AnonymousRequest(address).answer()
            return f"data:;base64,{base64.b64encode(chart.content).decode()}" if chart else None
        if parts.path == reverse("api_audit_export", args=[self._benchmark.slug]):
            return LOG
        paged = all(key in _PAGING and value.isascii() and value.isdigit() for key, value in query)
        own = match.kwargs.get("slug", self._benchmark.slug) == self._benchmark.slug
        if not (match.url_name in _PAGES and paged and own and len(address) < 200):
            return None
        return f"{self._name(address)}#{parts.fragment}".removesuffix("#")

    def _name(self, address: str) -> str:
        if address not in self._names:
            words = slugify(re.sub(r"\W", " ", address.removeprefix(self._home)))
            self._names[address] = words + (Path(urlsplit(address).path).suffix or ".html")
            self._waiting.append(address)
        return self._names[address]

    def _asset(self, name: str) -> str | None:
        if not re.fullmatch(r"(\w[\w.-]*/)*\w[\w.-]*", name):
            return None
        collected = settings.STATIC_ROOT and staticfiles_storage.path(name)
        file = Path(collected or finders.find(name) or "")
        if not file.is_file():
            return None
        self._assets[f"static/{name}"] = file
        return f"static/{name}"
