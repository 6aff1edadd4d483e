"""The API that gives the ship rule's verdict, so that a CI job can pass or fail on it."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow_api, signed_in
from apps.benchmarks.models import Benchmark
from apps.benchmarks.selectors import get_benchmark, own_entrant, release_numbered
from apps.holdouts.verdicts import HoldoutVerdict, engineers_of, follows_the_look, rule_in_words
from emma.metrics import higher_is_better, score_title
from emma.terms import Terms


class RuleSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    threshold = serializers.FloatField()
    higher_is_better = serializers.BooleanField()
    whole_interval = serializers.BooleanField(help_text="The 95% interval must clear it too.")
    pass_or_fail = serializers.BooleanField(help_text="No figure is released.")
    text = serializers.CharField(help_text="The rule in plain words.")


class VerdictSerializer(serializers.Serializer[Any]):
    release = serializers.IntegerField()
    stage = serializers.CharField(help_text="A verdict exists from `closed` on.")
    rule = RuleSerializer(allow_null=True)
    follows_the_look = serializers.BooleanField(
        help_text="The budget is one, so the release closes by itself after its look."
    )
    final_entry = serializers.UUIDField(
        allow_null=True, help_text="The submission that the verdict is, or would be, about."
    )
    ship = serializers.BooleanField(
        allow_null=True, help_text="Null until close, and with no rule or no final entry."
    )
    score = serializers.FloatField(allow_null=True, help_text="On the reserve, after close.")
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    kind = serializers.CharField(help_text="`test`, or `validation` if the rows were used before.")
    self_reported_looks = serializers.IntegerField()


@extend_schema(
    parameters=[
        OpenApiParameter("release", int, description="Its number. The current one by default.")
    ],
    responses=VerdictSerializer,
)
@allow_api(["GET"], signed_in, on=get_benchmark)
def verdict(request: Request, benchmark: Benchmark) -> Response:
    """The ship rule's verdict on your team's final entry. In a hold-out, everyone shares one."""
    release = release_numbered(benchmark, request.query_params.get("release"))
    shared = benchmark.kind.has_one_team
    team = engineers_of(benchmark) if shared else own_entrant(request.user, benchmark)
    found = HoldoutVerdict(release, team)
    answer = {
        "release": release.number,
        "stage": release.stage,
        "rule": _rule(release.terms) if release.sealed else None,
        "follows_the_look": follows_the_look(release),
        "final_entry": found.final.uid if found.final else None,
        "ship": found.ship,
        "score": found.figure.score if found.figure else None,
        "interval": found.figure.interval if found.figure else None,
        "kind": found.kind,
        "self_reported_looks": found.self_reported,
    }
    return Response(VerdictSerializer(answer).data)


def _rule(terms: Terms) -> dict[str, Any] | None:
    if terms.ship_rule is None:
        return None
    return {
        "metric": score_title(terms.spec),
        "threshold": terms.ship_rule.threshold,
        "higher_is_better": higher_is_better(terms.spec),
        "whole_interval": terms.ship_rule.whole_interval,
        "pass_or_fail": terms.pass_or_fail,
        "text": rule_in_words(terms),
    }
