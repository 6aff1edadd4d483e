import pytest
from tests import world

pytestmark = pytest.mark.django_db


def test_the_api_gives_the_terms_and_the_sample_file(client):
    world.opened()
    detail = client.get("/api/v1/benchmarks/pets/").json()
    assert detail["terms"]["spec"]["tasks"][0]["classes"] == ["cat", "dog"]
    assert detail["policy"] == {"per_day": 5, "budget": 100, "ranking_looks": 5}
    [file] = detail["files"]
    sample = b"".join(client.get(file["url"]).streaming_content)
    assert len(sample) == file["size"]
    assert sample.count(b"row-") == world.ROWS
    assert client.get("/api/v1/benchmarks/").json()["results"][0]["slug"] == "pets"
    assert "sample.csv" in client.get("/benchmarks/pets/about/").text
