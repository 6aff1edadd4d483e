"""Nothing that the server says before close depends on a reserve label."""

import html
import re

import numpy as np
import pytest
from django.db import transaction

from apps.benchmarks.custody import embedded
from apps.scoring.worker import work
from apps.submissions.services import promote
from emma.custody import custodian, vault
from emma.terms import Part
from tests import world
from tests.apps.leaderboard.reading import addresses

SECRET = bytes(range(32))
PARTS = np.array([Part.FEEDBACK, Part.RANKING, Part.RESERVE, Part.RESERVE] * (world.ROWS // 4))

# Ids, times, commitments, hashes and signatures differ between any two runs, as do rows' keys.
INCIDENTAL = re.compile(
    r"[A-Za-z0-9+/]{43,}=*|[0-9a-f]{8}-[0-9a-f-]{27}|(?<![.\w])[0-9a-f]{12}\b"
    r'|\d{4}-\d\d-\d\d[T ]\d\d:\d\d[:.\d]*|team-\d|"colour": ?\d|@misc\S+'
)


@pytest.fixture(autouse=True)
def _split_held_fixed(monkeypatch):
    monkeypatch.setattr(custodian, "new_secret", lambda: SECRET)
    order = vault.secret_order(SECRET, "row order", world.ROWS)
    monkeypatch.setattr(vault, "draw_split", lambda *_: PARTS[order])


def crawl(client, start):
    """Every answer on the way from these addresses, by the links about the benchmark."""
    answers, waiting = [], list(start)
    for address in waiting:
        text = client.get(address).getvalue().decode()
        answers.append(INCIDENTAL.sub("", f"{address}\n{text}"))
        links = re.findall(r'href="(/(?:benchmarks|attempts|api/v1/\w+)/[^"#]+)', text)
        # The export has every entry already.
        new = (html.unescape(link) for link in dict.fromkeys(links) if "/log/" not in link)
        waiting += [link for link in new if link not in waiting]
    return answers


def answers(teams, flipped):
    """All that a team is told before close, and the board after it."""
    embedded.cache_clear()
    with transaction.atomic():
        labels = world.as_csv("label", world.TRUTH ^ np.isin(PARTS, flipped))
        release = world.opened(labels=labels)
        files = [world.predictions(1), world.probe(1), world.predictions(2, 0.8), b"id,x\n1,2\n"]
        world.submit(teams["Strong"], release, world.predictions(0, 0.9))
        reader = world.api(teams["Weak"])
        told = [INCIDENTAL.sub("", world.upload(reader, "pets", file).text) for file in files]
        work()
        promote(release.attempts.latest("pk"), teams["Weak"])
        work()
        reader.force_login(teams["Weak"])
        own = release.attempts.filter(entrant__name="Weak").order_by("pk")
        start = [*addresses(release), *(f"/api/v1/submissions/{each.uid}/" for each in own)]
        before = [*told, *crawl(reader, start)]
        after = list(world.close(release).rows.filter(kind="test").values_list("score"))
        transaction.set_rollback(True)
    return before, after


def test_flipping_every_reserve_label_changes_nothing_before_close(teams):
    before, after = answers(teams, [])
    flipped_before, flipped_after = answers(teams, [Part.RESERVE])
    for answer, flipped in zip(before, flipped_before, strict=True):
        assert answer.splitlines() == flipped.splitlines()
    assert after != flipped_after
    assert answers(teams, [Part.RANKING])[0] != before  # the comparison can fail
