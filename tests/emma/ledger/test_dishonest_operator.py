"""The operator holds the log's key, so each doctored log here is signed afresh with it."""

from datetime import timedelta
from io import BytesIO

import pytest
from msgspec.structs import replace

from emma.errors import Unverified, Violation
from emma.ledger.events import attempts, governance, registrations, releases
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from tests.honest_log import LOG_KEY, OPERATOR_KEY, STEWARD_KEY, HonestLog, contest, figure

PINS = Pins(LOG_KEY.public, (STEWARD_KEY.public,))


@pytest.fixture
def log():
    return contest()


def verify(export, pins=PINS):
    return verify_file(BytesIO(export), pins)


def caught(log, cause, pins=PINS, **options):
    with pytest.raises(Unverified, match=cause):
        verify(log.export(**options), pins)


def test_the_honest_log_passes_with_nothing_left_on_trust(log):
    report = verify(log.export())
    assert (report.notices, report.cosigned) == ([], len(log.records))


def test_editing_a_score(log):
    log.edit(log.find(attempts.AttemptRanked)[2], board=figure(0.99))
    caught(log, "not signed by the release's custodian")


def test_editing_a_score_and_signing_everything_with_a_key_of_ones_own(log):
    log.edit(log.find(attempts.AttemptRanked)[2], board=figure(0.99))
    log.edit(log.find(releases.ReleaseSealed)[0], signing_key=OPERATOR_KEY.public)
    log.cosigned = []
    for at, entry in enumerate(log.records):
        if entry.signature:
            log.records[at] = replace(entry, signature=OPERATOR_KEY.sign(entry.event))
    caught(log, "not a pinned key")
    log.edit(log.find(releases.ReleaseDrafted)[0], custody="operator")
    caught(log, "No release in this log is sealed with the pinned")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"score": 0.99}, "shows 0.99"),
        ({"interval": (0.7, 0.71)}, "but entry"),
        ({"looks": 1}, "1 looks"),
        ({"ranking_looks": 1}, "1 ranking looks"),
        ({"team": "minted"}, "no entry"),
        ({"kind": "test"}, "no entry"),
        ({"entry": 14, "score": 0.7, "interval": (0.68, 0.72)}, "latest is entry"),
    ],
)
def test_editing_a_board_row(log, change, cause):
    first, *others = log.board()
    caught(log, cause, rows=[replace(first, **change), *others])


def test_leaving_a_rival_off_the_board_or_listing_a_team_twice(log):
    a, b, house = log.board()
    caught(log, "'b' is missing", rows=[a, house])
    caught(log, "appears twice", rows=[a, b, house, house])
    log.add(governance.TeamDisqualified("b", "digest"))
    assert verify(log.export([a, house])).counts["rows"] == 2


def test_showing_board_scores_in_place_of_test_scores(log):
    finals = {
        entry.event.team: entry.event.attempt
        for entry in log.records
        if isinstance(entry.event, attempts.AttemptRanked)
    }
    before = log.board()
    log.close(**finals)
    assert verify(log.export()).counts["rows"] == 3
    caught(log, "is missing", rows=before)


def test_dropping_swapping_or_back_dating_any_entry_whatever():
    for at in range(len(contest().records) - 1):
        dropped, swapped, back_dated = contest(), contest(), contest()
        del dropped.records[at]
        this, following = swapped.records[at : at + 2]
        swapped.records[at] = replace(following, time=this.time)
        swapped.records[at + 1] = replace(this, time=following.time)
        back_dated.records[at] = replace(this, time=this.time - timedelta(milliseconds=1))
        for log in (dropped, swapped, back_dated):
            caught(log, "^Entry|co-signed checkpoint")


def test_hiding_the_cosignature_that_would_tell(log):
    log.cosigned = []
    caught(log, "no checkpoint co-signed")


def test_entries_after_the_last_cosignature_are_said_to_be_on_trust(log):
    log.admit("late")
    assert "not vouched for entries from 25 on" in verify(log.export()).notices[0]


def test_back_dating_a_new_entry(log):
    log.wait(hours=-1)
    log.accept("b")
    caught(log, "dated before the entry that it follows")


def test_changing_a_registration(log):
    for kind in (registrations.Registered, registrations.RegistrationDecided):
        log.edit(log.find(kind)[0], content_hash="better")
        caught(log, "not the content that was filed")


def test_forging_a_sign_off():
    log = HonestLog().sealed().admit("house", operator_team=True)
    log.approve(name := log.register("house"))
    log.unseal().score("house", 0.9, name)
    caught(log, "not signed off before the opening")


def test_calling_steward_custody_ones_own_to_skip_the_sign_off(log):
    log.sealed().edit(log.find(releases.ReleaseDrafted)[1], custody="operator")
    log.approve(name := log.register("house"))
    log.unseal().score("house", 0.9, name)
    caught(log, "operator custody under a steward's key")


def test_taking_a_later_release_out_of_the_stewards_hands(log):
    caught(log.opened(custody="operator"), "Release 2 is sealed with")


def test_minting_teams_or_slots_off_the_record(log):
    log.score("minted")
    caught(log, "never entered")
    log = contest()
    for _ in range(4):
        log.score("a")
    caught(log, "attempts for the last 24 hours")


def test_teams_and_slots_minted_on_the_record_are_counted(log):
    log.admit("c", "d").add(governance.SlotGranted("r1", "house"))
    counts = verify(log.export()).counts
    assert (counts["teams"], counts["grants"]) == (5, 1)


def test_showing_two_different_logs(log):
    other = contest()
    other.score("b", 0.9)
    seen = pins_since(other.checkpoint())
    caught(log, "fewer entries than the 27 of the older checkpoint", seen)
    log.score("a"), log.score("a")
    caught(log, "not those of the older checkpoint", seen)
    other.score("a")
    assert verify(other.export(), seen).extends == [27]


def pins_since(note):
    return Pins(LOG_KEY.public, since=(note,))


def test_swapping_the_labels_after_sealing(log):
    (sealed,) = log.find(releases.ReleaseSealed)
    log.add(replace(log.records[sealed].event, commitment="other labels"))
    caught(log, "is open, not draft")
    log.records.pop()
    log.edit(sealed, commitment="other labels")
    caught(log, "not signed by the release's custodian")


def test_signing_with_another_log_key(log):
    caught(log, "not the pinned key", key=OPERATOR_KEY)


@pytest.mark.parametrize("forged", [3, 17, 39])
def test_the_first_forgery_is_named_though_signatures_are_checked_in_batches(forged, monkeypatch):
    monkeypatch.setattr("emma.ledger.replay.signatures._BATCH", 2)
    log = HonestLog(None, None).opened().admit("a")
    for _ in range(40):
        log.score("a")
    index = log.find(attempts.AttemptJudged)[forged]
    log.edit(index, figure=figure(0.99))
    log.accept("nobody")
    with pytest.raises(Violation) as violation:
        verify(log.export())
    assert violation.value.index == index
