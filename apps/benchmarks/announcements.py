"""What an operator tells everyone in a benchmark, on its page and by email."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts import mail
from apps.accounts.access import allow, allow_api, anyone, limit_email, require
from apps.accounts.forms import posted_id, problems_to
from apps.accounts.rest import PAGING, Pages, paged
from apps.benchmarks.forms import MarkdownField
from apps.benchmarks.models import Announcement, Benchmark
from apps.benchmarks.people import people_of
from apps.benchmarks.rules import operates
from apps.benchmarks.selectors import get_benchmark
from apps.benchmarks.writing import writing
from emma.errors import BadInput

_ON_A_PAGE = 20


class AnnouncementForm(forms.Form):
    title = forms.CharField(max_length=120)
    text = MarkdownField("Markdown. Everyone who has entered is sent it by email.")


class AnnouncementSerializer(serializers.Serializer[Announcement]):
    title = serializers.CharField()
    text = serializers.CharField(required=False, help_text="Markdown.")
    created_at = serializers.DateTimeField(read_only=True)


def announce(benchmark: Benchmark, given: Any) -> Announcement:
    """Post and email an announcement. If it repeats the latest one, just return that one."""
    if not (form := AnnouncementForm(given)).is_valid():
        raise BadInput(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    title, text = " ".join(form.cleaned_data["title"].split()), form.cleaned_data["text"]
    with writing(benchmark):
        last = benchmark.announcements.first()
        if last and (last.title, last.text) == (title, text):
            return last
        made = benchmark.announcements.create(title=title, text=text)
        mail.send(people_of(benchmark), "benchmarks/announcement.txt", {"announcement": made})
    return made


@allow(anyone, on=get_benchmark)
def page(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    form = AnnouncementForm(request.POST or None)
    if request.method == "POST":
        require(operates, request.user, benchmark)
    if pk := posted_id(request, "withdraw"):
        benchmark.announcements.filter(pk=pk).delete()
        return redirect(request.path)
    if form.is_valid():
        with problems_to(form):
            limit_email(request)
            announce(benchmark, form.cleaned_data)
            messages.success(request, "It is posted, and is being sent by email.")
            return redirect(request.path)
    pages = Paginator(benchmark.announcements.all(), _ON_A_PAGE)
    context = {
        "benchmark": benchmark,
        "page": pages.get_page(request.GET.get("page")),
        "form": form if operates(request.user, benchmark) else None,
    }
    return render(request, "benchmarks/announcements.html", context)


@extend_schema(methods=["GET"], parameters=PAGING, responses=paged(AnnouncementSerializer))
@extend_schema(
    methods=["POST"], request=AnnouncementSerializer, responses={201: AnnouncementSerializer}
)
@allow_api(["GET", "POST"], anyone, on=get_benchmark)
def api(request: Request, benchmark: Benchmark) -> Response:
    """The announcements, newest first. An operator can post one, which is sent by email too."""
    if request.method == "GET":
        pages = Pages()
        found = pages.paginate_queryset(benchmark.announcements.all(), request)
        return pages.get_paginated_response([AnnouncementSerializer(each).data for each in found])
    require(operates, request.user, benchmark)
    (given := AnnouncementSerializer(data=request.data)).is_valid(raise_exception=True)
    limit_email(request)
    return Response(AnnouncementSerializer(announce(benchmark, given.validated_data)).data, 201)
