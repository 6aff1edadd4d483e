"""Fills a large board quickly, to time what reads it: `python -m benchmarks.fill SLUG TEAMS`.

The benchmark and its release are real and take real uploads: the labels are `truth()`. The teams,
attempts and rows are written straight into the database in `EMMA_HOME`, with the figures of a small
pool of really scored models. The log is of a realistic size, but its verdicts are not signed, so it
does not verify. Only each team's first attempt has a stored upload. Closing and backing up need
them all, which `every_upload` gives.
"""

import hashlib
import uuid
from dataclasses import dataclass

import click
import numpy as np

from apps.operations import boot
from emma.custody.compression import compress
from emma.custody.storage import Upload, encrypt_upload, upload_path
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.guard.sketches import sketch
from emma.ledger.digests import pack
from emma.ledger.events.attempts import AttemptAccepted, AttemptJudged, AttemptRanked
from emma.ledger.events.governance import TeamEntered
from emma.scoring import SCORER_VERSION
from emma.secret import derive
from emma.stats.figures import Figure
from emma.terms import Terms
from emma.values import to_json

ROWS = 10_000
MODELS = 200
TEAMS_AT_ONCE = 500


@dataclass(frozen=True)
class Model:
    validation: Figure
    board: Figure
    vectors: bytes
    sketch: bytes
    upload: Upload


def truth():
    return np.random.default_rng(0).integers(0, 2, ROWS)


def as_csv(column, values):
    lines = "".join(f"{row},{value}\n" for row, value in enumerate(values))
    return f"id,{column}\n{lines}".encode()


def fill(slug, teams, attempts=10):
    """Returns the open release. Django must be set up."""
    return open_and_fill(sealed(slug), teams, attempts)


def sealed(slug, **roles):
    # These need Django set up.
    from apps.benchmarks.models import Benchmark
    from apps.benchmarks.services.creation import create_benchmark

    dataset = read_labels(as_csv("label", truth()), LabelPlan((TaskPlan(None, "accuracy"),)))
    benchmark = Benchmark(slug=slug, title=slug.title())
    return create_benchmark(benchmark, dataset, Terms(dataset.spec), **roles)


def open_and_fill(release, teams, attempts=10, *, every_upload=False):
    from apps.benchmarks.services.releases import open_release
    from apps.benchmarks.writing import writing
    from apps.scoring import worker
    from apps.submissions import queue
    from apps.submissions.models import Job

    release = open_release(release)
    benchmark = release.benchmark
    rng = np.random.default_rng(1)
    models = _score_models(release, rng, min(MODELS, teams * attempts))
    for start in range(0, teams, TEAMS_AT_ONCE):
        numbers = range(start, min(start + TEAMS_AT_ONCE, teams))
        picks = rng.integers(len(models), size=(len(numbers), attempts))
        with writing(benchmark) as log:
            histories = {f"Team {n}": [models[i] for i in picks[n - start]] for n in numbers}
            _add_teams(log, release, histories, every_upload)
    with writing(benchmark):
        queue.enqueue(Job.Kind.COMPARE, release)
    worker.work()
    return release


def _score_models(release, rng, count):
    from apps.benchmarks.custody import held

    custodian, models = held(release), []
    ((task, labels),) = custodian.scorer._labels.values.items()  # in the sealed order
    for accuracy in rng.uniform(0.55, 0.9, count):
        predictions = {task: labels ^ (rng.random(ROWS) > accuracy)}
        ranked = custodian.scorer.rank(predictions)
        upload = Upload(b"", compress([pack(predictions)]), compress([]), is_compressed=True)
        drawn = sketch(release.terms.spec, predictions, derive(custodian.secret, "crowd"))
        validation = custodian.scorer.score(predictions)
        models.append(Model(validation, ranked.figure, ranked.to_bytes(), drawn, upload))
    return models


def _add_teams(log, release, histories, every_upload):
    """Each team's first attempt is the ranked one."""
    from apps.audit.services import append_many
    from apps.benchmarks.custody import embedded, files
    from apps.benchmarks.models import Entrant
    from apps.leaderboard.models import LeaderboardRow
    from apps.leaderboard.services import new_row
    from apps.submissions.models import Attempt, Status

    entrants = [Entrant(benchmark=release.benchmark, name=name) for name in histories]
    Entrant.objects.bulk_create(entrants)
    append_many(log, [(TeamEntered(str(entrant.uid)), None) for entrant in entrants])
    store = embedded().release_store(str(release.uid))
    attempts = [
        Attempt(
            uid=(uid := uuid.uuid4()),
            sketch=store.encrypt(str(uid), model.sketch),
            release=release,
            entrant=entrant,
            number=number,
            created_at=log.now,
            spent_at=log.now,
            note=f"Trial {number}",
            digest=uuid.uuid4().hex * 2,
            status=Status.SCORED,
            score=model.validation.score,
            disclosed=to_json(model.validation),
            scorer_version=SCORER_VERSION,
            promoted=number == 1,
            ranking_score=model.board.score if number == 1 else None,
        )
        for entrant in entrants
        for number, model in enumerate(histories[entrant.name], 1)
    ]
    logged = [
        (attempt, field, event)
        for attempt in attempts
        for field, event in _events(attempt, histories[attempt.entrant.name][attempt.number - 1])
    ]
    events = [(event, None if field == "accepted_entry" else "") for _, field, event in logged]
    for (attempt, field, _), entry in zip(logged, append_many(log, events), strict=True):
        setattr(attempt, field, entry)
    for attempt in filter(lambda attempt: every_upload or attempt.promoted, attempts):
        upload, uid = histories[attempt.entrant.name][attempt.number - 1].upload, str(attempt.uid)
        blob = encrypt_upload(upload, release.seal, uid)
        files.write(upload_path(str(release.uid), uid), blob)
        attempt.stored_hash = hashlib.sha256(blob).hexdigest()
    Attempt.objects.bulk_create(attempts)

    rows = []
    for attempt in filter(lambda attempt: attempt.promoted, attempts):
        history = histories[attempt.entrant.name]
        store.put(f"ranked/{attempt.uid}", history[0].vectors)
        source = LeaderboardRow.Kind.BOARD, attempt, history[0].board, attempt.ranked_entry
        rows.append(new_row(release, *source, looks=len(history), ranking_looks=1))
    LeaderboardRow.objects.bulk_create(rows)


def _events(attempt, model):
    release, team, uid = str(attempt.release.uid), str(attempt.entrant.uid), str(attempt.uid)
    yield "accepted_entry", AttemptAccepted(release, team, uid, attempt.digest, attempt.digest)
    verdict = AttemptJudged(release, uid, attempt.digest, SCORER_VERSION, True, model.validation)
    yield "judged_entry", verdict
    if attempt.promoted:
        yield "ranked_entry", AttemptRanked(release, team, uid, 1, model.board, uid, model.board)


@click.command()
@click.argument("slug")
@click.argument("teams", type=click.IntRange(1))
@click.option("--attempts", type=click.IntRange(1), default=10, help="For each team.")
def main(slug, teams, attempts):
    boot.ready()
    fill(slug, teams, attempts)


if __name__ == "__main__":
    main()
