"""The log's pages."""

from string import Formatter

import pytest

from apps.audit.wording import WORDS
from emma.ledger.entries import EVENTS, event_type
from tests import world
from tests.apps.leaderboard.reading import PAGE, words


@pytest.fixture
def teams(db):
    return {name: world.person(team=name) for name in ("Strong", "Middling", "Weak")}


@pytest.fixture
def release(teams):
    release = world.opened()
    for name, user in teams.items():
        world.submit(user, release, world.predictions(name))
    return world.fresh(release)


def test_the_log_is_told_in_words_with_names(client, release, teams):
    world.submit(teams["Weak"], release, b"nonsense")
    score = release.attempts.get(entrant__name="Strong").score
    world.close(release)
    text = words(client.get(PAGE + "log/"))
    assert f"Attempt 1 by “Strong” got the validation score {score}" in text
    assert "An upload by “Weak” was refused: the file was not in the right form." in text
    assert "Release 1 closed. Final entries: 3." in text
    filtered = client.get(PAGE + "log/?type=team.admitted")
    assert words(filtered).count("” entered.") == filtered.text.count('<tr id="entry-') == 3


@pytest.mark.parametrize("event", EVENTS, ids=event_type)
def test_every_event_has_a_sentence_made_of_its_own_fields(event):
    used = {field for _, field, _, _ in Formatter().parse(WORDS[event_type(event)][1]) if field}
    derived = {"tested", "verdict", "standing", "outcome", "source", "former"}
    if "registration" in event.__struct_fields__:
        derived.add("team")
    assert used <= set(event.__struct_fields__) | derived


def test_an_entry_s_page_shows_its_hash_and_the_checkpoint(client, release):
    entry = release.benchmark.log.entries.get(index=0)
    text = words(client.get(PAGE + "log/0/"))
    assert entry.leaf_hash in text
    assert f"{release.benchmark.log.origin} {release.benchmark.log.size} " in text
    assert client.get(f"{PAGE}log/{release.benchmark.log.size}/").status_code == 404
