"""Reads from the logs who sent, filed and appealed what, where the tables had lost it."""

import json
from collections import Counter
from typing import Any

from django.db import migrations


def read_logs(apps: Any, _: object) -> None:
    for benchmark in apps.get_model("benchmarks", "Benchmark").objects.all():
        if benchmark.is_holdout:
            _name_engineers_teams(apps, benchmark)
        elif benchmark.entrants.exclude(merged_into=None).exists():
            _restore_merged_teams(apps, benchmark)
        _name_appellants(apps, benchmark)


def _entries(benchmark: Any, *types: str) -> list[Any]:
    found = benchmark.log.entries.filter(type__in=types).order_by("index")
    return [json.loads(bytes(data)) for data in found.values_list("data", flat=True)]


def _restore_merged_teams(apps: Any, benchmark: Any) -> None:
    """Count each team's attempts as the server did: a merge adds the two counts."""
    attempts = apps.get_model("submissions", "Attempt").objects
    registrations = apps.get_model("preregistration", "PreRegistration").objects
    teams = {str(team.uid): team for team in benchmark.entrants.all()}
    counts, releases = Counter[tuple[str, str]](), set[str]()
    for entry in _entries(benchmark, "attempt.accepted", "team.merged", "preregistration.filed"):
        event = entry["event"]
        team = teams[event["team"]]
        if event["type"] == "team.merged":
            for release in releases:
                counts[release, event["into"]] += counts.pop((release, event["team"]), 0)
        elif event["type"] == "attempt.accepted":
            releases.add(event["release"])
            counts[event["release"], event["team"]] += 1
            if team.merged_into_id:
                moved = attempts.filter(uid=event["attempt"]).exclude(entrant=team)
                number = counts[event["release"], event["team"]]
                moved.update(sent_as=team, number_before_merge=number)
        else:
            moved = registrations.filter(uid=event["registration"]).exclude(entrant=team)
            moved.update(filed_as=team)


def _name_engineers_teams(apps: Any, benchmark: Any) -> None:
    """An engineer's team is the one that they are in, or else the one that they entered."""
    attempts = apps.get_model("submissions", "Attempt").objects.filter(release__benchmark=benchmark)
    teams = {str(team.uid): team for team in benchmark.entrants.exclude(merged_into=None)}
    engineers = attempts.exclude(sender__roles_ever_held__benchmark=benchmark)
    for entry in _entries(benchmark, "team.admitted"):
        if (team := teams.get(entry["event"]["team"])) and entry.get("actor"):
            sent = engineers.filter(sender__uid=entry["actor"], created_at__gte=team.entered_at)
            sent.update(sent_as=team)
    for team in sorted(teams.values(), key=lambda team: -team.pk):
        for member in team.team.memberships.all() if team.team else ():
            since = max(member.joined_at, team.entered_at)
            attempts.filter(sender=member.user_id, created_at__gte=since).update(sent_as=team)


def _name_appellants(apps: Any, benchmark: Any) -> None:
    """The text of an appeal goes if its author has been erased already."""
    users = apps.get_model("accounts", "User").objects
    for entry in _entries(benchmark, "appeal.filed"):
        appeal = apps.get_model("submissions", "Appeal").objects.filter(
            attempt__uid=entry["event"]["attempt"]
        )
        if author := users.filter(uid=entry["actor"]).first():
            appeal.update(by=author)
        else:
            appeal.update(text="", salt=b"")


class Migration(migrations.Migration):

    dependencies = [
        ("benchmarks", "0004_admission"),
        ("preregistration", "0002_teams_on_record"),
        ("submissions", "0004_teams_on_record"),
    ]

    operations = [migrations.RunPython(read_logs, migrations.RunPython.noop)]
