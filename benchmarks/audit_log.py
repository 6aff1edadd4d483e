"""Times the audit log at a given size: `python -m benchmarks.audit_log 1000000`.

It writes to a new SQLite database in a temporary folder. Each team makes 100 attempts, so nearly
half of the entries carry a custodian's signature.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from emma.ledger.board import BoardRow
from emma.ledger.events import attempts, governance
from tests.honest_log import ORIGIN, STEWARD_KEY, HonestLog, digest, figure

ATTEMPTS = 100


def team_events(team):
    yield governance.TeamEntered(team), None
    shown = figure(0.7)
    for number in range(ATTEMPTS):
        name = digest(f"{team}-{number}")[:36]
        yield attempts.AttemptAccepted("r1", team, name, digest(name), digest(team)), None
        judged = attempts.AttemptJudged("r1", name, digest(name), "1", True, shown)
        yield judged, STEWARD_KEY.sign(judged)
        if number == 0:
            ranked = attempts.AttemptRanked("r1", team, name, 1, shown, name, shown)
            yield ranked, STEWARD_KEY.sign(ranked)


def timed(name, work, repeats=1):
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(repeats):
        work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name}: {cpu / repeats * 1000:,.2f} ms of CPU, {wall / repeats * 1000:,.2f} ms in all")


def measure(size, file):
    # These need Django set up.
    from django.db import transaction

    from apps.audit import selectors, services

    log, rows, shown = services.create_log(ORIGIN), [], figure(0.7)

    def append(events):
        with transaction.atomic():
            return services.append_many(services.lock(log.pk), events)

    def export():
        with file.open("wb") as out:
            out.writelines(selectors.export(log, lambda: rows))

    start = HonestLog(per_day=None).opened().records
    written = append([(entry.event, entry.signature) for entry in start])
    while written[-1].index < size:
        team = digest(str(len(rows)))[:36]
        written = append(team_events(team))
        cited = written[3].index
        rows.append(BoardRow("r1", team, team, "board", 0.7, shown.interval, ATTEMPTS, 1, cited))
    change = [(governance.PolicyChanged(5, 100), None)]
    timed("lock, append and commit", lambda: append(change), 200)
    log.refresh_from_db()
    pick = random.Random(0).randrange
    timed("inclusion proof", lambda: selectors.inclusion_proof(log, pick(log.size)), 200)
    timed("receipt", lambda: selectors.receipt(log.entries.get(index=pick(log.size))), 200)
    timed("export", export)
    print(f"{log.size:,} entries, {file.stat().st_size / 1e6:,.0f} MB")


def verify(file):
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "apps.commands", "verify", file])
    _, status, used = os.wait4(child.pid, 0)
    print(
        f"emma verify: exit {status}, {used.ru_utime + used.ru_stime:.1f} s of CPU, "
        f"{time.perf_counter() - started:.1f} s in all, {used.ru_maxrss / 1000:.0f} MB"
    )


if __name__ == "__main__":
    import django
    from django.core.management import call_command

    with tempfile.TemporaryDirectory() as home:
        settings = "emma_site.settings"
        os.environ.update(EMMA_HOME=home, DATABASE_URL="", DJANGO_SETTINGS_MODULE=settings)
        django.setup()
        call_command("migrate", "audit", verbosity=0)
        measure(int(sys.argv[1]), Path(home, "log.jsonl"))
        verify(Path(home, "log.jsonl"))
