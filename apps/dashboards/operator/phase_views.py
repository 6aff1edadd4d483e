"""The operator's page and API for practice sets, late scoring and exports."""

from typing import Any, NamedTuple

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import Visitor, allow, allow_api, user_of
from apps.accounts.forms import problems_to, sent
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.rules import operates, operates_its_benchmark
from apps.benchmarks.selectors import get_benchmark, get_release
from apps.benchmarks.services.practice_sets import add_practice_set
from apps.benchmarks.uploads import confirmation_field, in_memory
from apps.dashboards.operator.benchmark_views import chosen_release, done
from apps.dashboards.operator.exports import EXPORTS, export
from apps.stewardship.closing import set_late_scoring
from apps.submissions.forms import content_of
from emma.data import Dataset


class PracticeSetForm(forms.Form):
    labels = forms.FileField(
        label="Labelled practice file",
        help_text="In the form of the held-out file, with other rows. It is published as it is.",
    )
    inputs = forms.FileField(
        label="Its inputs", required=False, help_text="Unless they are columns of that file."
    )
    allow_unchecked = confirmation_field()


class PracticeSetSerializer(serializers.Serializer[Any]):
    labels = serializers.FileField(write_only=True)
    inputs = serializers.FileField(write_only=True, required=False)
    allow_unchecked = serializers.BooleanField(write_only=True, default=False)
    read_as = serializers.CharField(read_only=True)


class LateScoringSerializer(serializers.Serializer[Any]):
    allowed = serializers.BooleanField()


class Export(NamedTuple):
    release: Release
    name: str


def _get_export(user: Visitor, slug: str, number: int, name: str) -> Export:
    if name not in EXPORTS:
        raise Http404
    return Export(get_release(user, slug, number), name)


def _may_export(user: Visitor, wanted: Export) -> bool:
    return operates(user, wanted.release.benchmark)


@allow(operates, on=get_benchmark)
@in_memory
def phases(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    release, form = chosen_release(request, benchmark), PracticeSetForm(**sent(request, "practice"))
    if form.is_valid():
        with problems_to(form):
            rows = _add(request, release, form.cleaned_data)
            return done(request, f"The practice set is published. {rows.read_as}")
    if (choice := request.POST.get("late")) in ("on", "off"):
        with problems_to(request):
            set_late_scoring(release, choice == "on", user_of(request))
            return done(request, f"Scoring after close is {choice}.")
    context = {"benchmark": benchmark, "release": release, "may_switch": True, "form": form}
    return render(request, "operator/phases.html", context)


@allow(_may_export, on=_get_export)
@never_cache
def download(request: HttpRequest, wanted: Export) -> HttpResponseBase:
    with problems_to(request):
        return export(*wanted)
    slug, query = wanted.release.benchmark.slug, {"release": wanted.release.number}
    return redirect(reverse("manage_phases", args=[slug], query=query))


@extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
@allow_api(["GET"], _may_export, on=_get_export)
@never_cache
def api_download(request: Request, wanted: Export) -> HttpResponseBase:
    """After close: `results.csv`, `results.tex`, `roster.csv` or `entries.zip`."""
    return export(*wanted)


@extend_schema(
    request={"multipart/form-data": PracticeSetSerializer}, responses=PracticeSetSerializer
)
@allow_api(["POST"], operates_its_benchmark, on=get_release)
def api_practice_set(request: Request, release: Release) -> Response:
    """Publish a practice set, in place of any earlier one."""
    (given := PracticeSetSerializer(data=request.data)).is_valid(raise_exception=True)
    return Response({"read_as": _add(request, release, given.validated_data).read_as})


@extend_schema(request=LateScoringSerializer, responses=LateScoringSerializer)
@allow_api(["POST"], operates_its_benchmark, on=get_release)
def api_late_scoring(request: Request, release: Release) -> Response:
    """Turn scoring after close on or off."""
    (given := LateScoringSerializer(data=request.data)).is_valid(raise_exception=True)
    set_late_scoring(release, given.validated_data["allowed"], user_of(request))
    return Response(given.validated_data)


def _add(request: HttpRequest, release: Release, given: dict[str, Any]) -> Dataset:
    labels, inputs = given["labels"], given.get("inputs")
    return add_practice_set(
        release,
        (labels.name, content_of(labels)),
        (inputs.name, content_of(inputs)) if inputs else None,
        user_of(request),
        allow_unchecked=given["allow_unchecked"],
    )
