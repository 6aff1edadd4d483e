"""Who has a rank on the board, the order of its rows, and which rows are scored again."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from random import Random
from typing import TypeVar

from emma.metrics import higher_is_better
from emma.rules.state import TeamKind, TeamProfile
from emma.spec import Spec

Key = TypeVar("Key")

LEAST_SAMPLE, MOST_SAMPLE = 5, 50
SAMPLE_SHARE = 0.1


class RescoreCause(StrEnum):
    OPERATOR_TEAM = "operator_team"
    NOMINATED = "nominated"
    SAMPLE = "sample"


def operator_knows_labels(custody: str, generator: str | None) -> bool:
    """A labelled file came from somewhere, so only a co-steward's generated set is unknown."""
    return custody == "operator" or generator is None


def has_rank(team: TeamProfile, *, operator_knows_labels: bool, disputed: bool = False) -> bool:
    """Whether the team's row gets a rank. The other rows are shown below the ranked ones."""
    if disputed or team.disqualified or team.kind is TeamKind.BASELINE:
        return False
    return not (team.kind is TeamKind.OPERATOR and operator_knows_labels)


def sort_key(spec: Spec, score: float | None) -> float:
    """A key that sorts the best score first, and a missing score last."""
    if score is None:
        return math.inf
    return -score if higher_is_better(spec) else score


def shared_ranks(keys: Iterable[float], start: int = 1) -> Iterator[int]:
    """Rank sort keys that are in order. Equal ones share a rank, as in 1, 2, 2, 4."""
    rank, previous = start, None
    for place, key in enumerate(keys, start):
        if key != previous:
            rank, previous = place, key
        yield rank


def rescoring_round(
    teams: Mapping[Key, TeamKind], nominated: Collection[Key], random: Random
) -> dict[Key, RescoreCause]:
    """Choose the rows to score again: the operator's, the nominated, and a tenth of the rest.

    Pass `secrets.SystemRandom()`, so that nobody can foresee the sample.
    """
    chosen = {team: RescoreCause.NOMINATED for team in teams if team in nominated}
    operators = (team for team, kind in teams.items() if kind is TeamKind.OPERATOR)
    chosen |= dict.fromkeys(operators, RescoreCause.OPERATOR_TEAM)
    rest = [team for team in teams if team not in chosen]
    size = min(max(math.ceil(SAMPLE_SHARE * len(rest)), LEAST_SAMPLE), MOST_SAMPLE, len(rest))
    return chosen | dict.fromkeys(random.sample(rest, size), RescoreCause.SAMPLE)
