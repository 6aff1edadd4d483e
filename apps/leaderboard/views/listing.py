from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.access import allow, anyone
from apps.leaderboard.selectors import listed

_PAGE_SIZE = 24


@allow(anyone)
def benchmarks(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    page = Paginator(listed(request.user, words), _PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "leaderboard/benchmarks.html", {"page": page, "words": words})
