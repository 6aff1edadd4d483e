import numpy as np
import pytest
from msgspec.structs import replace

from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.publishing import add_download
from apps.benchmarks.services.releases import open_release
from emma.advice.inputs import merge_inputs
from emma.custody.corrections import draft_correction
from emma.errors import BadInput
from emma.formats.corrected import read_corrected, sealed_plan
from emma.formats.files import read_dataset
from emma.formats.plan import LabelPlan, TaskPlan
from emma.stats.split import draw_split
from emma.terms import Part, SplitPlan, Terms
from tests import world

PLAN = LabelPlan((TaskPlan(None, "accuracy"),))
KAGGLE = ["Public"] * 3 + ["private"] * 6 + ["Ignored"]


def solution(words=KAGGLE, name="Usage", truth=world.TRUTH):
    rows = (
        f"row-{i},{label},{words[i % len(words)]},g{i % 40}\n"
        for i, label in enumerate(world.CLASSES[truth])
    )
    return f"id,label,{name},site\n{''.join(rows)}".encode()


def parts_of(raw, **plan):
    dataset = read_dataset(raw, replace(PLAN, **plan))
    return draw_split(dataset.spec, dataset.labels, SplitPlan(), b"secret")


@pytest.mark.django_db
def test_a_kaggle_solution_is_sealed_with_its_own_split_which_stays_secret(client):
    dataset = read_dataset(solution(), PLAN)
    benchmark = Benchmark(slug="pets", title="Pets")
    release = open_release(create_benchmark(benchmark, dataset, Terms(dataset.spec)))
    seal, custodian = release.seal, embedded()
    assert seal.part_rows == (120, 120, 480)
    numbers = custodian.load_rows(seal).ids.str.slice(4).cast(int).to_numpy()
    assert ((custodian.vault(seal).parts == Part.RESERVE) == (numbers % 10 >= 3)).all()
    assert world.submit(world.person(team="Owls"), release, world.predictions(1)).score
    for page in "", "log/":
        assert "The organiser chose the split" in client.get(f"/benchmarks/pets/{page}").text
    usage = "".join(f"row-{i},{KAGGLE[i % 10]}\n" for i in range(world.ROWS))
    with pytest.raises(BadInput, match="holds the split"):
        add_download(release, "test.csv", f"id,Usage\n{usage}".encode(), allow_unchecked=True)

    swapped = solution([*KAGGLE[8::-1], "Ignored"], truth=world.corrected_truth(20))
    new = read_corrected(swapped, sealed_plan(dataset.spec, PLAN))
    assert draft_correction(custodian, seal, 1, new, "").vault.split == custodian.vault(seal).split


def test_kaggles_test_file_may_hold_the_ignored_rows_too():
    inputs = "id,x\n" + "".join(f"row-{i},{i}\n" for i in range(world.ROWS))
    merged = merge_inputs(read_dataset(solution(), PLAN), PLAN, "test.csv", inputs.encode())
    assert ("row-" + merged.features["x"] == merged.ids).all()


def test_three_named_parts_are_taken_as_given_and_public_groups_stay_whole():
    named = solution(["feedback", "Ranking", "RESERVE", "reserve"], "part")
    assert parts_of(named, split="part").tolist() == [0, 1, 2, 2] * 200
    grouped = parts_of(solution(["Public", "Private"]), group="site").reshape(-1, 40)
    assert (grouped == grouped[0]).all()
    assert np.bincount(grouped[0]).tolist() == [10, 10, 20]
    assert np.bincount(parts_of(solution(), split="")).tolist() == [180, 180, 360]


@pytest.mark.parametrize(
    ("words", "plan", "cause"),
    [
        (["Public", "Private", "Private"], {"group": "site"}, "its group's first row"),
        (KAGGLE, {"features": ("Usage",)}, "teams must not see"),
        (["Public", "Private", "Privat", ""], {}, "empty or unknown"),
        (["Public"], {"split": "Usage"}, "no row as Private"),
        (["Public", "ranking", "Private"], {}, "mixes Public"),
    ],
)
def test_a_split_that_would_leak_or_is_unclear_is_refused(words, plan, cause):
    with pytest.raises(BadInput, match=cause):
        parts_of(solution(words), **plan)
