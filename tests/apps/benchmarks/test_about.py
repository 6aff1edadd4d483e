import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.benchmarks.models import Benchmark, Custody
from apps.benchmarks.services.creation import draft_benchmark
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.publishing import attach_file
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.templatetags.benchmarks import to_html
from tests import world

database = pytest.mark.django_db
SAMPLE = "/benchmarks/pets/releases/1/files/sample.csv"


@database
def test_the_api_gives_the_terms_and_the_sample_file(client):
    world.opened()
    detail = client.get("/api/v1/benchmarks/pets/").json()
    assert detail["terms"]["spec"]["tasks"][0]["classes"] == ["cat", "dog"]
    assert detail["policy"] == {"per_day": 5, "budget": 100, "ranking_looks": 5}
    [file] = detail["files"]
    sample = client.get(file["url"]).getvalue()
    assert len(sample) == file["size"]
    assert sample.count(b"row-") == world.ROWS
    assert client.get("/api/v1/benchmarks/").json()["results"][0]["slug"] == "pets"
    assert SAMPLE in client.get("/benchmarks/pets/about/").text


@database
def test_a_draft_has_an_about_page_and_no_terms(client):
    draft_benchmark(Benchmark(slug="pets", title="Pets"), Custody.STEWARD)
    assert "once the co-steward has sealed" in client.get("/benchmarks/pets/about/").text
    assert client.get("/api/v1/benchmarks/pets/").json()["terms"] is None


@database
def test_a_download_is_served_only_once_the_release_is_open_and_never_as_a_page(client):
    release = attach_file(world.sealed(), "../my page.html", b"<script>")
    address = "/benchmarks/pets/releases/1/files/my_page.html"
    assert client.get(address).status_code == 404
    assert "my_page" not in client.get("/benchmarks/pets/about/").text
    open_release(release)
    response = client.get(address)
    assert response.getvalue() == b"<script>"
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"].startswith("attachment")


@database
def test_an_added_file_never_replaces_one_that_the_custodian_signed_for(client):
    attach_file(world.opened(), "Sample.csv", b"mine")
    assert client.get(SAMPLE).getvalue().startswith(b"id,prediction")
    assert client.get(SAMPLE.replace("sample", "extra-Sample")).getvalue() == b"mine"


@database
@pytest.mark.parametrize(("access", "status"), [("invite", 403), ("private", 404)])
def test_the_files_of_a_benchmark_that_is_not_public_are_for_admitted_teams(client, access, status):
    release, user = world.opened(access=access), world.person(team="Owls")
    client.force_login(user)
    assert client.get(SAMPLE).status_code == status
    assert world.api(user).get(f"/api/v1{SAMPLE}").status_code == status
    admit(release.benchmark, user.teams.get())
    assert client.get(SAMPLE).getvalue() == world.api(user).get(f"/api/v1{SAMPLE}").getvalue()


@database
def test_a_private_benchmark_reads_as_one_that_does_not_exist(client):
    world.opened(access="private")
    assert client.get("/api/v1/benchmarks/").json()["results"] == []
    for path in ("/api/v1/benchmarks/{}/", "/benchmarks/{}/about/", "/benchmarks/{}/manage/teams/"):
        hidden, absent = (client.get(path.format(slug)) for slug in ("pets", "none"))
        assert (hidden.status_code, hidden.text.replace("pets", "none")) == (404, absent.text)


@database
def test_the_list_takes_no_more_queries_for_more_benchmarks(client, django_assert_num_queries):
    for slug in "abc":
        draft_benchmark(Benchmark(slug=slug, title=slug), Custody.STEWARD)
    with django_assert_num_queries(1):
        assert len(client.get("/api/v1/benchmarks/").json()["results"]) == 3


def test_markdown_keeps_links_and_tables_under_the_pages_own_headings():
    html = to_html("# Task\n[paper](https://example.org)\n\n|n|\n|-:|\n|1|")
    assert "<h3>Task</h3>" in html
    assert '<a href="https://example.org" rel="nofollow noreferrer">' in html
    assert '<td class="num">1</td>' in html


PIECES = [
    "<script>alert(1)</script>",
    "<img src=x>",
    "![x](https://example.org/x.png)",
    '![" onclick="x<script>](y)',
    "[x](javascript:alert(1))",
    "[x](JaVa&#x53;cript:x)",
    "[x](data:image/png;base64,AA)",
    "<vbscript:x>",
    "[x]: javascript:y",
    "[x]",
    "|a|\n|:-:|\n|b|",
    "\n",
    "\n\n",
    "> ",
]


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_markdown_never_runs_or_loads_anything(text):
    html = to_html(text).lower()
    for unsafe in ("<script", "<img", " style=", 'href="java', 'href="data', 'href="vb'):
        assert unsafe not in html
