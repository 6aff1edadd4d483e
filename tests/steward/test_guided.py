import pytest

from apps.benchmarks.services.releases import open_release
from apps.dashboards.operator.services import grant_slot
from emma.cli import guiding
from emma.metrics import libraries
from tests import world
from tests.steward.conftest import URL
from tests.two_factor import two_factor_client


@pytest.fixture
def start(pair, monkeypatch):
    """Runs `emma steward start`. Once the answers run out, or nothing is asked, it gets Ctrl-C."""

    def interrupt(_):
        raise KeyboardInterrupt

    def run(*arguments, typing=None):
        def typed(_):
            answer = typing.pop(0) if typing else interrupt(_)
            return answer() and None if callable(answer) else answer

        monkeypatch.setattr(guiding, "has_terminal", lambda: typing is not None)
        monkeypatch.setattr(guiding, "forget_typing", lambda: None)
        monkeypatch.setattr(guiding, "typed_within", typed)
        monkeypatch.setattr(guiding, "sleep", interrupt)
        result = pair.emma("start", *arguments)
        assert (result.exit_code, typing or []) == (0, []), result.output
        return result.output

    return run


@pytest.fixture
def labels(tmp_path):
    (path := tmp_path / "my labels.csv").write_bytes(world.labels_file())
    return path


def test_one_command_sets_up_seals_scores_and_asks(pair, start, labels, ada, monkeypatch):
    pair.draft()
    assert "To go on, run" in start(URL, "pets", typing=[str(labels), "accuracy"])
    assert pair.release.stage == "draft"

    def absent(name):
        raise libraries.metadata.PackageNotFoundError(name)

    head, *rows = labels.read_text().splitlines()
    marked = (f"{row},{'Private' if n % 5 else 'Public'}" for n, row in enumerate(rows))
    labels.write_text("\n".join([f"{head},Usage", *marked]))
    sizes = "".join(f"row-{row},{row * 7 % 11}\n" for row in range(world.ROWS))
    (inputs := labels.with_name("test.csv")).write_text(f"id,size\n{sizes}")
    defaults = ["", "", str(inputs), "", ""]
    typing = [
        "nowhere.csv",
        str(labels),
        "my_metric",
        f"'{labels}'",
        "accuracy",
        *defaults,
    ]
    with monkeypatch.context() as patch:
        patch.setattr(libraries, "_version", absent)
        said = start(typing=[*typing, "y", "seal"])
    assert said.index("pip install 'sacrebleu'") < said.index("plug-in") < said.index("Sealed 800")
    assert "80% give the test score" in said

    open_release(pair.release)
    pair.work()
    assert "inputs.csv" in pair.release.files
    desk = two_factor_client(pair.user)
    grant_slot(pair.release, pair.score(ada, 0).entrant, pair.operator)
    for _ in ("before the worker has seen it", "and after"):
        assert "emma steward confirm" in desk.get("/benchmarks/pets/desk/").text
        assert "1 decision to confirm on your machine" in desk.get("/").text
        pair.work()
    start(typing=["later"])
    # An attempt that comes while a question is open does not wait for the answer.
    said = start(typing=[lambda: pair.send(ada, 1), "confirm"])
    assert "an extra slot" in said
    assert [each.status for each in pair.release.attempts.all()] == ["scored", "scored"]
    pair.work()
    assert not pair.matters()
    assert "to confirm" not in desk.get("/").text


def test_without_a_terminal_it_asks_nothing_and_confirms_nothing(pair, start, labels, ada):
    pair.draft()
    assert "address" in pair.emma("start").stderr
    assert "EMMA_TOKEN" in pair.emma("start", URL, "pets", env={"EMMA_TOKEN": None}).stderr
    assert "Seal it with" in start(f"{URL}/benchmarks/pets/desk/", "--teams", 0)
    options = ("--labels", labels, "--metric", "accuracy")
    assert "Sealed 800" in start(URL, "pets", *options)
    open_release(pair.release)
    assert "Sealed" not in start(URL, "pets", *options)
    pair.send(ada, 0)
    assert "emma steward confirm" in start()
    (item,) = pair.matters()
    page = two_factor_client(pair.user).get("/benchmarks/pets/desk/")
    assert f"Entry {item.entry}: " in page.text
