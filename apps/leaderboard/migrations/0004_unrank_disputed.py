"""A team whose score re-scoring disputes has no rank on that release."""

from typing import Any

from django.db import migrations


def unrank(apps: Any, _: object) -> None:
    rows = apps.get_model("leaderboard", "LeaderboardRow").objects
    jobs = apps.get_model("submissions", "Job").objects
    disputed = rows.filter(disputed=True).values_list("release", "entrant", "release__custody")
    for release, entrant, custody in set(disputed):
        rows.filter(release=release, entrant=entrant).update(disputed=True, unranked=True, band=None)
        if custody == "operator":  # a co-steward's worker sees for itself that the board changed
            jobs.create(kind="compare", release_id=release)


class Migration(migrations.Migration):

    dependencies = [
        ("leaderboard", "0003_move_attempt"),
        ("submissions", "0003_arrival"),
    ]

    operations = [migrations.RunPython(unrank, migrations.RunPython.noop)]
