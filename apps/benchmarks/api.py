"""The REST API for benchmarks and their files."""

from typing import Any

from django.http import FileResponse
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow_api, anyone
from apps.accounts.rest import PAGING, Pages, paged
from apps.benchmarks.downloads import Download, downloads_of, get_download, may_download
from apps.benchmarks.models import Release
from apps.benchmarks.selectors import current_release, get_release, visible_benchmarks
from emma.values import to_json


class SummarySerializer(serializers.Serializer[Any]):
    slug = serializers.CharField()
    title = serializers.CharField()
    access = serializers.CharField(help_text="`public`, `invite` or `private`.")
    is_holdout = serializers.BooleanField()
    release = serializers.IntegerField(help_text="The number of the current release.")
    stage = serializers.CharField(help_text="The current release takes uploads while `open`.")
    custody = serializers.CharField(help_text="`operator` or `steward`.")
    deadline = serializers.DateTimeField(allow_null=True)


class PolicySerializer(serializers.Serializer[Any]):
    per_day = serializers.IntegerField(allow_null=True)
    budget = serializers.IntegerField(allow_null=True)
    ranking_looks = serializers.IntegerField(allow_null=True)


class DownloadSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    size = serializers.IntegerField(allow_null=True)
    url = serializers.URLField()


class BenchmarkSerializer(SummarySerializer):
    description = serializers.CharField(help_text="Markdown.", allow_blank=True)
    rules = serializers.CharField(help_text="Markdown.", allow_blank=True)
    terms = serializers.DictField(
        allow_null=True,
        help_text="As sealed: `spec`, and any of `split`, `ranking_looks`, `track`, `ship_rule` "
        "and `pass_or_fail` that is not the default. Null for a draft.",
    )
    rows = serializers.IntegerField(allow_null=True)
    commitment = serializers.CharField(allow_null=True)
    policy = PolicySerializer()
    required_provenance = serializers.ListField(child=serializers.CharField())
    files = DownloadSerializer(many=True, help_text="Only the practice set, until it opens.")


@extend_schema(
    operation_id="benchmarks_list",
    parameters=PAGING,
    responses=paged(SummarySerializer),
)
@allow_api(["GET"], anyone)
def benchmarks(request: Request) -> Response:
    """List the benchmarks that you may see, except archived ones."""
    pages = Pages()
    visible = (
        visible_benchmarks(request.user)
        .filter(archived=False)
        .select_related("current")
        .order_by("pk")
    )
    page = pages.paginate_queryset(visible.defer("description", "rules"), request)
    return pages.get_paginated_response([_summary(current_release(each)) for each in page])


@extend_schema(responses=BenchmarkSerializer)
@allow_api(["GET"], anyone, on=get_release)
def benchmark(request: Request, release: Release) -> Response:
    """What the current release asks for, and its files."""
    owner, seal = release.benchmark, release.seal if release.sealed else None
    looks = seal.terms.ranking_looks if seal else None
    details = {
        "description": owner.description,
        "rules": owner.rules,
        "terms": to_json(seal.terms) if seal else None,
        "rows": seal.rows if seal else None,
        "commitment": seal.commitment if seal else None,
        "policy": {"per_day": owner.per_day, "budget": owner.budget, "ranking_looks": looks},
        "required_provenance": owner.required_provenance,
        "files": [_file(request, each) for each in downloads_of(release)],
    }
    return Response(_summary(release) | details)


@extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
@allow_api(["GET"], may_download, on=get_download)
def file(request: Request, download: Download) -> FileResponse:
    """Download one of a release's files. Until it opens, only the practice set is available."""
    return download.response()


def _summary(release: Release) -> dict[str, Any]:
    owner = release.benchmark
    return {
        "slug": owner.slug,
        "title": owner.title,
        "access": owner.access,
        "is_holdout": owner.is_holdout,
        "release": release.number,
        "stage": release.stage,
        "custody": release.custody,
        "deadline": release.deadline,
    }


def _file(request: Request, download: Download) -> dict[str, Any]:
    release = download.release
    path = reverse("api_download", args=[release.benchmark.slug, release.number, download.name])
    return {"name": download.name, "size": download.size, "url": request.build_absolute_uri(path)}
