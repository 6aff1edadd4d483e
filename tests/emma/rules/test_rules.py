import subprocess
import sys
from datetime import UTC, datetime
from random import Random

import pytest

from emma import rules
from emma.rules import (
    AttemptState,
    AttemptStatus,
    ReleaseStage,
    ReleaseState,
    TeamKind,
    TeamProfile,
    TeamState,
)
from emma.spec import Spec, Task, TaskKind
from emma.terms import Policy, Terms

NOW = datetime(2030, 1, 10, tzinfo=UTC)


def release(metric="accuracy", version=rules.VERSION):
    kind = TaskKind.CLASS if metric == "accuracy" else TaskKind.NUMBER
    terms = Terms(Spec((Task("label", kind, metric),)), ranking_looks=2)
    return ReleaseState(ReleaseStage.OPEN, terms, Policy(), version=version)


def team(*shown, pick=None):
    """Each attempt is a validation score, or that and a ranking score. They are named a, b, c."""
    attempts = []
    for place, scores in enumerate(shown):
        score, ranking = scores if isinstance(scores, tuple) else (scores, None)
        ranked_at = None if ranking is None else place
        name, promoted = "abcdef"[place], ranking is not None
        attempts.append(
            AttemptState(name, AttemptStatus.SCORED, NOW, score, True, promoted, ranked_at, ranking)
        )
    return TeamState(TeamProfile("Owls"), {each.id: each for each in attempts}, pick=pick)


def pending(state, name):
    state.accept(attempt := AttemptState(name), NOW)
    return attempt


@pytest.mark.parametrize(
    ("shown", "final", "first_rules"),
    [
        ([(0.70, 0.71), 0.95], "b", "a"),
        ([(0.95, 0.94), 0.70], "a", "a"),
        ([(0.80, 0.70), (0.79, 0.85)], "b", "b"),  # the ranking rows decide among the ranked
        ([(0.70, 0.90), 0.80], "b", "a"),  # a ranking score is never set against a validation score
        ([(0.80, 0.60), 0.70], "a", "a"),
        ([0.80, (0.80, 0.75)], "b", "b"),
        ([(0.70, 0.70), 0.90, 0.90], "b", "a"),
        ([0.60, 0.80, 0.70], "b", "b"),
        ([(None, 0.70), None], "a", "a"),
        ([None, None], "b", "b"),
    ],
)
def test_the_default_final_entry_is_the_best_by_comparable_scores(shown, final, first_rules):
    assert rules.final_entry(release(), team(*shown)).attempt == final
    assert rules.final_entry(release(version=1), team(*shown)).attempt == first_rules


def test_the_best_error_is_the_lowest_even_if_it_is_zero():
    assert rules.final_entry(release("rmse"), team((3.0, 3.1), 0.0, 5.0)).attempt == "b"


@pytest.mark.parametrize(
    ("outcome", "has_predictions", "final"),
    [
        (AttemptStatus.SCORED, True, "late"),
        (AttemptStatus.REFUSED, True, "late"),
        (AttemptStatus.REFUSED, False, "b"),
        (AttemptStatus.FAILED, False, "b"),
    ],
)
def test_a_pick_of_a_pending_attempt_stands_if_it_has_predictions(outcome, has_predictions, final):
    state = team((0.7, 0.7), 0.9, pick="late")
    attempt = pending(state, "late")
    assert rules.final_entry(release(), state).attempt == "late"
    attempt.has_predictions = has_predictions
    state.settle(attempt, outcome, spent=outcome is AttemptStatus.SCORED, promoted=False)
    assert rules.final_entry(release(), state).attempt == final


def test_promoting_pending_attempts_buys_no_extra_ranking_look():
    state = team()
    first, second, third = (pending(state, name) for name in "abc")
    for attempt in (second, third):
        assert rules.refuse_promotion(release(), state, attempt, NOW) is None
        state.set_promoted(attempt, True)
    assert rules.refuse_promotion(release(), state, first, NOW).reason == "budget"
    assert not rules.holds_ranking_look(release(), state, first, AttemptStatus.SCORED)
    assert rules.holds_ranking_look(release(), state, second, AttemptStatus.SCORED)
    for outcome in (AttemptStatus.REFUSED, AttemptStatus.FAILED):
        assert not rules.holds_ranking_look(release(), state, second, outcome)


def test_the_operators_team_has_a_rank_only_on_a_co_stewards_generated_set():
    ranked = [
        rules.has_rank(
            TeamProfile("House", TeamKind.OPERATOR),
            operator_knows_labels=rules.operator_knows_labels(custody, generator),
        )
        for custody in ("operator", "steward")
        for generator in (None, "radio")
    ]
    assert ranked == [False, False, False, True]
    for other in (TeamProfile("Plain", TeamKind.BASELINE), TeamProfile("Owls", disqualified=True)):
        assert not rules.has_rank(other, operator_knows_labels=False)


def test_a_round_of_re_scoring_has_the_operator_the_nominated_and_a_tenth_of_the_rest():
    random = Random(0)

    def round_of(others):
        teams = dict.fromkeys(["named", *range(others)], TeamKind.TEAM)
        return rules.rescoring_round(teams | {"house": TeamKind.OPERATOR}, ["named"], random)

    assert round_of(0) == {"house": "operator_team", "named": "nominated"}
    assert [len(round_of(others)) - 2 for others in (3, 20, 101, 5000)] == [3, 5, 11, 50]
    assert {team for _ in range(200) for team in round_of(20)} == {"house", "named", *range(20)}


def test_the_errors_load_without_numpy_and_the_verifier_without_polars_or_scipy():
    code = (
        "import sys, emma.errors; assert 'numpy' not in sys.modules; import emma.ledger.verifier; "
        "assert not {'polars', 'scipy', 'django', 'emma.custody'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
