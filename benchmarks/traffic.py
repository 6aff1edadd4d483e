"""The fault run's teams: what they send, what they were told, and whether the server agrees."""

import json
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np

SLUG = "faults"
ROWS = 1000
RANKING_LOOKS = 5
_API = f"/api/v1/benchmarks/{SLUG}"
_TRUTH = np.random.default_rng(0).integers(0, 2, ROWS)
_PATIENCE_SECONDS = 300


def labels() -> str:
    return _as_csv("label", _TRUTH)


def _as_csv(column: str, values: Any) -> str:
    return f"id,{column}\n" + "".join(f"r{row},{value}\n" for row, value in enumerate(values))


@dataclass
class Team:
    number: int
    token: str
    acknowledged: list[str] = field(default_factory=list)
    promoted: set[str] = field(default_factory=set)
    capped: bool = False


class Traffic:
    def __init__(self, addresses: Sequence[str], tokens: Sequence[str], cap: int) -> None:
        self.teams = [Team(*pair) for pair in enumerate(tokens)]
        self.answers: list[int | str] = []  # to every request, repeats included
        self.uploads: list[int] = []  # the last answer to each upload
        self._addresses, self._cap = addresses, cap
        self._http = httpx.Client(timeout=60, trust_env=False)

    def upload(self, team: Team, seed: int) -> None:
        wrong = np.random.default_rng([1, team.number, seed]).random(ROWS) > 0.75
        files = {"file": ("predictions.csv", _as_csv("prediction", _TRUTH ^ wrong))}
        answer = self._ask("POST", f"{_API}/submissions/", team, files=files)
        if answer.is_success:
            team.acknowledged.append(answer.json()["id"])
        team.capped |= answer.status_code == 429
        self.uploads.append(answer.status_code)
        if seed % 4 == 3 and team.acknowledged:
            attempt = random.choice(team.acknowledged)
            if self._ask("POST", f"/api/v1/submissions/{attempt}/promote/", team).is_success:
                team.promoted.add(attempt)

    def _ask(self, method: str, path: str, team: Team, **options: Any) -> httpx.Response:
        """As a client should: again, for as long as there is no answer or a 503."""
        headers = {"Authorization": f"Bearer {team.token}"}
        until = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < until:
            address = random.choice(self._addresses) + path
            try:
                answer = self._http.request(method, address, headers=headers, **options)
            except httpx.TransportError:
                self.answers.append("no answer")
            else:
                self.answers.append(answer.status_code)
                if answer.status_code < 500:
                    return answer
            time.sleep(0.3)
        raise TimeoutError(f"{method} {path} got no answer in {_PATIENCE_SECONDS} s.")

    def export(self) -> bytes:
        return self._ask("GET", f"{_API}/audit/export/", self.teams[0]).raise_for_status().content

    def listed(self, team: Team) -> dict[str, str]:
        answer = self._ask("GET", f"{_API}/submissions/?page_size=1000", team)
        return {each["id"]: each["status"] for each in answer.json()["results"]}

    def broken_promises(self, export: bytes) -> Iterator[str]:
        """Counted from the raw log and the API, and not by the code under test."""
        events = [line["event"] for line in map(json.loads, export.splitlines()) if "event" in line]

        def count(*types: str) -> Counter[str]:
            return Counter(event["attempt"] for event in events if event["type"] in types)

        accepted, outcomes = count("attempt.accepted"), count("attempt.judged", "attempt.failed")
        ranked, finals = count("attempt.ranked"), count("final.scored")
        if unexpected := set(self.answers) - {200, 202, 409, 429, 503, "no answer"}:
            yield f"Unexpected answers: {unexpected}"
        for team in self.teams:
            listed, name = self.listed(team), f"Team {team.number}"
            scored = sum(status == "scored" for status in listed.values())
            for attempt in {*team.acknowledged, *listed}:
                if (accepted.pop(attempt, 0), outcomes[attempt]) != (1, 1):
                    yield f"{attempt} was not accepted once and answered once."
                if listed.get(attempt, "pending") == "pending":
                    yield f"{attempt} is pending or lost."
            if len(set(team.acknowledged)) != len(team.acknowledged):
                yield f"{name} got one id for two different uploads."
            if any(listed[each] == "scored" for each in listed.keys() - set(team.acknowledged)):
                yield f"{name} spent a slot on an upload that it was never told of."
            if scored > self._cap or sum(ranked[each] for each in listed) > RANKING_LOOKS:
                yield f"{name} is past a cap."
            if team.capped and len(listed) < self._cap:
                yield f"{name} was refused before it reached the cap."
            if any(ranked[attempt] != 1 for attempt in team.promoted):
                yield f"{name} has a promotion that was not answered once."
            if sum(finals[each] for each in listed) != 1:
                yield f"{name} has not exactly one test score."
        if accepted:
            yield f"The log has {len(accepted)} attempts that no team can see."
