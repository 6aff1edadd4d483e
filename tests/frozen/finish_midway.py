"""Upgrades the `midway` installation, plays its challenge to the end, and reports what happened.

`python -m tests.frozen.finish_midway STEWARD_HOME`. It runs as a process of its own.
"""

import json
import sys
from pathlib import Path

from tests.frozen.use import start, steward_in_process


def finish(steward_home):
    # These need Django set up.
    from apps.accounts.models import User
    from apps.benchmarks.models import Release
    from apps.benchmarks.services.entrants import enter
    from apps.stewardship import corrections
    from apps.stewardship.closing import close_release
    from apps.submissions.models import Job
    from emma.ledger.report import Pins
    from emma.ledger.verifier import verify_export
    from emma.steward.corrections import correct
    from emma.steward.steward import Steward
    from emma.steward.worker import Worker
    from tests import world

    def both_custodians_work():
        world.work()
        with steward_in_process(), Steward(steward_home) as steward:
            Worker(steward).catch_up()

    report = {"jobs": list(Job.objects.order_by("pk").values_list("kind", flat=True))}
    releases, late = list(Release.objects.all()), User.objects.get(username="late")
    both_custodians_work()
    newcomer = world.person(team="Newcomers", admitted=False)
    for release in releases:
        assert enter(newcomer, release.benchmark).is_admitted  # as the stored benchmark promised
    # One label is corrected in each, by whoever has custody.
    for release in releases:
        if release.custody == "steward":
            with steward_in_process(), Steward(steward_home) as steward:
                correct(steward, world.corrected_file(1))
        else:
            draft = corrections.compare(release, world.corrected_file(1))
            made = corrections.go_ahead(corrections.propose(release, draft, None))
            if made.state == "waiting":
                steward = release.benchmark.roles.get(kind="steward").user
                corrections.decide(made, steward, confirm=True)
    for release in releases:
        assert release.corrections.get().state == "made"
        world.submit(late, release, world.predictions("after", 0.85), score=False)
        close_release(release)
    both_custodians_work()
    for release in releases:
        slug = release.benchmark.slug
        export = world.api().get(f"/api/v1/benchmarks/{slug}/audit/export/").getvalue()
        verify_export(export.splitlines(), Pins())
        report[slug] = {
            f"{row.entrant} {row.kind}": [row.attempt.number, row.looks, row.score]
            for row in release.rows.all()
        }
    return report


if __name__ == "__main__":
    start()
    print(json.dumps(finish(Path(sys.argv[1]))))
