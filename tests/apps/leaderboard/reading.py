"""Reading a board as its users do."""

import html
import io
import re

from emma.ledger.files import verify_file
from emma.ledger.report import Pins

API = "/api/v1/benchmarks/pets/leaderboard/"
PAGE = "/benchmarks/pets/"


def words(response):
    """A page's visible text."""
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def names(response):
    """The teams in a page's table, top first."""
    assert response.status_code == 200
    found = re.findall(r'<th scope="row" class="team"><a [^>]*>(.*?)</a>', response.text)
    return [html.unescape(name) for name in found]


def addresses(release):
    """Every public address of a benchmark, with one team's page and one entry's."""
    home = release.benchmark.get_absolute_url()
    own = f"{home}releases/{release.number}/"
    team = release.benchmark.entrants.earliest("pk")
    return [
        *(home + end for end in ("", "embed/", "log/", "log/3/", f"teams/{team.uid}/")),
        *(own + end for end in ("", "embed/", "chart.json", "board.csv", "board.json")),
        own + "compare/",
        *([own + "before-and-after/"] if release.is_closed else []),
        f"/api/v1{home}leaderboard/",
        f"/api/v1{home}audit/export/",
    ]


def verified(client, slug="pets"):
    """What `emma verify` makes of the benchmark's export. Raises if it does not pass."""
    export = client.get(f"/api/v1/benchmarks/{slug}/audit/export/").getvalue()
    return verify_file(io.BytesIO(export), Pins())
