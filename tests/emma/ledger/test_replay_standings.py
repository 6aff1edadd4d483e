import pytest

from emma.errors import Reason, Refusal
from emma.ledger.events import attempts, governance, oversight, releases
from emma.ledger.report import Pins
from emma.ledger.verifier import verify_export
from tests.honest_log import HonestLog, assert_last_entry_breaks


@pytest.fixture
def log():
    return HonestLog(per_day=None).opened(ranking_looks=2).admit("a", "b")


def test_the_first_attempt_is_a_ranking_look_and_a_failed_one_is_refunded(log):
    _, second, third = (log.score("a") for _ in range(3))
    log.add(attempts.PromotionRequested("r1", second))
    log.add(attempts.PromotionFailed("r1", second))
    log.promote("a", third)
    log.add(attempts.PromotionRequested("r1", second))
    assert_last_entry_breaks(log, "no ranking look left")


def test_only_a_promoted_attempt_of_the_team_is_ranked_and_only_once(log):
    first, second = log.score("a"), log.score("a")
    for team, attempt, cause in (
        ("a", second, "never promoted"),
        ("a", first, "already ranked"),
        ("b", first, "another team"),
        ("a", log.accept("a"), "has no score"),
    ):
        log.rank(team, attempt)
        assert_last_entry_breaks(log, cause)


def test_a_release_with_no_ranking_part_gives_no_looks():
    log = HonestLog().opened(part_rows=(500, 0, 500)).admit("a")
    log.judge(attempt := log.accept("a"))
    log.add(attempts.PromotionRequested("r1", attempt))
    assert_last_entry_breaks(log, "no ranking look left")
    log.close(a=attempt)
    assert log.replay().releases["r1"].teams["a"].ranking_looks == 0


def test_merged_looks_add_up_and_the_row_is_restated_once(log):
    best = log.score("a", 0.9)
    log.promote("a", log.score("a"))
    log.score("b")
    spare = log.score("b")
    log.add(governance.TeamsMerged("a", "b"))
    log.rank("b", best, 0.88, looks=3)
    log.rank("b", best, 0.89, looks=3)
    assert_last_entry_breaks(log, "already ranked")
    log.add(attempts.PromotionRequested("r1", spare))
    assert_last_entry_breaks(log, "no ranking look left")
    ((team, account),) = log.replay().releases["r1"].teams.items()
    assert (team, account.looks, account.ranking_looks) == ("b", 4, 3)
    assert account.row.event.board.score == 0.88


def test_a_merge_does_not_bring_back_an_old_and_better_row(log):
    first = log.score("a", 0.9)
    log.promote("a", log.score("a"), 0.8)
    log.add(governance.TeamsMerged("b", "a"))
    log.rank("a", first, 0.9, looks=1)
    assert_last_entry_breaks(log, "already ranked")


def test_a_merge_waits_for_the_results_of_both_teams_unless_it_brings_a_newcomer(log):
    log.score("b")
    attempt = log.accept("a")
    log.admit("new").add(governance.TeamsMerged("new", "a"))
    for next_step in (lambda: log.judge(attempt), lambda: log.rank("a", attempt)):
        log.add(governance.TeamsMerged("b", "a"))
        assert_last_entry_breaks(log, "work waiting")
        next_step()
    log.add(governance.TeamsMerged("b", "a"))
    assert log.replay().releases["r1"].teams["a"].ranking_looks == 2


@pytest.mark.parametrize("adopted", [False, True])
def test_no_promotion_or_pick_counts_after_the_deadline(log, adopted):
    if adopted:
        log.add(releases.RulesAdopted("r1", 2))
    _, second = log.score("a"), log.score("a")
    log.add(governance.DeadlineSet("r1", log.now))
    for late in (
        attempts.PromotionRequested("r1", second),
        attempts.FinalChosen("r1", "a", second),
    ):
        log.add(late)
        assert_last_entry_breaks(log, "deadline has passed")


def test_under_the_first_rules_a_merge_logged_its_pick_even_after_the_deadline(log):
    picked, other = log.score("a"), log.score("b")
    log.add(attempts.FinalChosen("r1", "a", picked))
    log.add(governance.DeadlineSet("r1", log.now))
    log.add(governance.TeamsMerged("a", "b"))
    log.add(attempts.FinalChosen("r1", "b", other))
    assert_last_entry_breaks(log, "deadline has passed")
    log.add(attempts.FinalChosen("r1", "b", picked))
    assert log.replay().releases["r1"].teams["b"].pick == picked


def test_a_pick_and_a_promotion_of_a_pending_attempt_outlast_the_deadline(log):
    log.score("a", 0.9)
    pending = log.accept("a")
    wishes = attempts.PromotionRequested("r1", pending), attempts.FinalChosen("r1", "a", pending)
    for wish in wishes:
        log.add(wish)
        assert_last_entry_breaks(log, "is pending")
    log.add(releases.RulesAdopted("r1", 2))
    for wish in wishes:
        log.add(wish)
    log.add(governance.DeadlineSet("r1", log.now))
    log.judge(pending, 0.6)
    log.rank("a", pending, 0.6)
    log.close(a=pending)
    assert log.replay().releases["r1"].teams["a"].final.event.attempt == pending


def test_the_default_final_entry_follows_the_rules_that_the_release_closed_under(log):
    weak, strong = log.score("a", 0.7), log.score("a", 0.95)
    open_part = log.records.copy()
    log.close(a=weak)
    assert log.replay().releases["r1"].teams["a"].final.event.attempt == weak

    log.records = open_part
    log.add(releases.RulesAdopted("r1", 2))
    log.add(releases.ClosingRequested("r1"))
    log.add(attempts.FinalScored("r1", "a", weak))
    assert_last_entry_breaks(log, f"the team's final entry is '{strong}'")
    log.add(attempts.FinalScored("r1", "a", strong))
    assert log.replay().releases["r1"].teams["a"].final.event.attempt == strong


def test_without_the_plug_in_a_pick_is_checked_and_a_default_is_reported_as_unchecked():
    log = HonestLog().opened(metric="not_installed").admit("a", "b")
    log.add(releases.RulesAdopted("r1", 2))
    other, picked, default = log.score("a"), log.score("a"), log.score("b")
    log.add(attempts.FinalChosen("r1", "a", picked))
    log.add(releases.ClosingRequested("r1"))
    log.add(attempts.FinalScored("r1", "a", other))
    assert_last_entry_breaks(log, "the team's final entry is")
    log.records.pop()
    log.close(a=picked, b=default)
    notices = verify_export(log.export().splitlines(), Pins()).notices
    assert any(notice.endswith("teams that made no pick: 1.") for notice in notices)


@pytest.mark.parametrize("custody", ["steward", "operator"])
def test_only_a_co_steward_may_repeat_a_final_score_from_before_a_restore(custody):
    log = HonestLog().opened(custody=custody).admit("a")
    log.add(releases.RulesAdopted("r1", 2))
    weak, _ = log.score("a", 0.7), log.score("a", 0.95)
    log.add(releases.ClosingRequested("r1"))
    log.add(attempts.FinalScored("r1", "a", weak, repeated=True))
    if custody == "operator":
        assert_last_entry_breaks(log, "the team's final entry is")
    else:
        assert log.replay().releases["r1"].teams["a"].final.event.attempt == weak


def test_teams_cannot_be_merged_in_a_circle(log):
    log.add(governance.TeamsMerged("a", "b"))
    log.add(governance.TeamsMerged("b", "a"))
    assert_last_entry_breaks(log, "merged into another team already")


def test_the_reserve_answers_once_at_close_for_the_chosen_entry(log):
    first, second = log.score("a"), log.score("a")
    log.add(attempts.FinalChosen("r1", "a", second))
    log.add(attempts.FinalScored("r1", "a", second))
    assert_last_entry_breaks(log, "is open, not closing")
    log.add(releases.ClosingRequested("r1"))
    log.add(attempts.FinalChosen("r1", "a", first))
    assert_last_entry_breaks(log, "has closed")
    log.add(attempts.FinalScored("r1", "a", first))
    assert_last_entry_breaks(log, "the team's final entry is")
    log.add(attempts.FinalScored("r1", "a", second))
    log.add(attempts.FinalScored("r1", "a", second))
    assert_last_entry_breaks(log, "already scored")


def test_a_refused_file_may_be_final_but_not_one_with_no_predictions(log):
    audited, crashed, failed = (log.accept("a") for _ in range(3))
    log.judge(audited, refusal=Refusal(Reason.CONTEXT, ""))
    log.judge(crashed, refusal=Refusal(Reason.MODEL, ""), spent=True)
    log.add(attempts.AttemptFailed("r1", failed))
    for attempt in (crashed, failed):
        log.add(attempts.FinalChosen("r1", "a", attempt))
        assert_last_entry_breaks(log, "cannot be the final entry")
    log.add(attempts.FinalChosen("r1", "a", audited))
    log.close(a=audited)
    assert log.replay().releases["r1"].teams["a"].final.event.attempt == audited


def test_closing_waits_for_every_result(log):
    attempt = log.accept("a")
    log.add(releases.ClosingRequested("r1"))
    for next_step in (lambda: log.judge(attempt), lambda: log.rank("a", attempt)):
        log.add(releases.ReleaseClosed("r1", 0))
        assert_last_entry_breaks(log, "still awaits")
        next_step()
    log.add(releases.ReleaseClosed("r1", 1))
    assert_last_entry_breaks(log, "the log has 0")


def test_a_merge_leaves_a_closed_release_as_it_was(log):
    log.close(a=log.score("a"), b=log.score("b"))
    log.add(governance.TeamsMerged("a", "b"))
    log.add(oversight.Rescored("r1", "a", 0.69, matches=False))
    accounts = log.replay().releases["r1"].teams
    assert {team: each.disputed for team, each in accounts.items()} == {"a": True, "b": False}


def test_the_secret_is_published_only_after_close(log):
    log.add(releases.SecretPublished("r1", "00"))
    assert_last_entry_breaks(log, "is open, not closed")
    log.close()
    log.add(releases.SecretPublished("r1", "00"))
    assert log.replay().releases["r1"].secret == "00"
