import json

import polars as pl
import pytest
from click.testing import CliRunner

from apps.benchmarks.models import Benchmark
from apps.commands import main
from tests import world

pytestmark = pytest.mark.django_db


@pytest.fixture
def emma(monkeypatch, tmp_path):
    monkeypatch.setattr("apps.operations.boot.ready", lambda: None)  # the test's database is ready
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.csv").write_bytes(world.labels_file())
    rows = "".join(f"row-{i},text {i}\n" for i in range(world.ROWS))
    (tmp_path / "texts.csv").write_text(f"id,text\n{rows}")
    return lambda line, *more: CliRunner().invoke(main, [*line.split(), *more])


CREATE = "create pets --labels labels.csv --metric accuracy"


def fetched(client, name):
    return client.get(f"/benchmarks/pets/releases/1/files/{name}").getvalue()


def test_each_option_reaches_the_benchmark(emma):
    world.person("olga")
    options = "--access invite --split 10/20/70 --ranking-looks 2 --require commit --operator olga"
    assert emma(f"{CREATE} {options} --deadline", "2099-01-01 AoE").exit_code == 0
    benchmark = Benchmark.objects.get(access="invite", roles__user__username="olga")
    assert benchmark.required_provenance == ["commit"]
    assert benchmark.current.seal.part_rows == (80, 160, 560)
    assert benchmark.current.terms.ranking_looks == 2
    assert json.loads(emma("open pets --json").stdout)["stage"] == "open"
    assert emma("open pets").exit_code == 2
    [release] = world.replay(benchmark).releases.values()
    assert release.deadline.isoformat() == "2099-01-02T11:59:59+00:00"


def test_a_table_of_inputs_goes_out_in_the_secret_order(emma, client):
    emma(f"{CREATE} --inputs texts.csv --open")
    inputs, sample = (pl.read_csv(fetched(client, name)) for name in ("inputs.csv", "sample.csv"))
    assert inputs["id"].to_list() == sample["id"].to_list()
    assert inputs["id"].to_list() != pl.read_csv("texts.csv")["id"].to_list()
    assert inputs.sort("id").equals(pl.read_csv("texts.csv").sort("id"))


def test_other_inputs_go_out_as_they_are(emma, client, tmp_path):
    (tmp_path / "scans.bin").write_bytes(bytes(range(256)))
    emma(f"{CREATE} --inputs scans.bin --allow-unchecked --open")
    assert fetched(client, "scans.bin") == bytes(range(256))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--inputs labels.csv", "holds the labels"),
        ("--operator olga --steward olga", "different people"),
        ("--steward nobody", "nobody"),
        ("--deadline 2020-01-01T00:00Z", "has passed"),
        ("--track models", "feature column"),
        ("--group label", "groups"),
        ("--custody steward", "emma steward seal"),
    ],
)
def test_bad_input_leaves_no_benchmark(emma, options, cause):
    world.person("olga")
    result = emma(f"{CREATE} {options}")
    assert (result.exit_code, Benchmark.objects.count()) == (2, 0)
    assert cause in result.stderr
    assert "Warning" not in result.stderr


def test_a_draft_gets_its_steward_later(emma):
    world.person("sam")
    assert "is a draft" in emma("create pets --custody steward").stdout
    assert emma("role add pets sam steward").exit_code == 0
    assert emma("role add pets sam operator").exit_code == 2
    assert Benchmark.objects.get().roles.get().kind == "steward"


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("mnli_bert_seeds", "--metric log_loss", 9815),
        # Its ids follow its labels, which the organiser must confirm.
        ("hans_bert_seeds", "--metric accuracy --group subcase", 30000),
        ("swebench_verified", "--metric accuracy --classes 0,1", 500),
        ("pan20_verification", "--metric roc_auc", 14311),
        ("matbench_expt_gap", "--metric mae", 4604),
    ],
)
def test_real_sets_are_sealed_and_opened(emma, shared, name, options, rows):
    result = emma(
        f"create real {options} --open --labels", str(shared / "data" / name / "labels.csv")
    )
    assert result.stdout.startswith(f"real is open, with {rows:,} rows.\nRead {rows:,} rows: ids")


@pytest.mark.parametrize("options", ["--metric rmse", "--metric accuracy --classes a,b"])
def test_a_refusal_gives_the_line_and_never_the_label(emma, tmp_path, options):
    (tmp_path / "pets.csv").write_text("id,label\nr1,zebra\nr2,okapi\n")
    result = emma(f"create pets --labels pets.csv {options}")
    assert "Line 2" in result.stderr
    assert "zebra" not in result.output


@pytest.mark.usefixtures("needs_sandbox")
def test_the_code_track_seals_its_limits_and_publishes_only_the_practice_inputs(emma, tmp_path):
    (tmp_path / "other.csv").write_text("id,words\na,b\n")
    (tmp_path / "examples.csv").write_text("id,text\na,b\n")
    code = f"{CREATE} --track code --inputs texts.csv --run-seconds 9 --open --practice"
    assert "lack the columns `text`" in emma(code, "other.csv").stderr
    assert emma(code, "examples.csv").exit_code == 0
    release = Benchmark.objects.get().current
    assert release.terms.code.seconds == 9
    assert set(release.files) == {"signature.json", "requirements.txt", "practice.csv"}


def test_a_challenge_is_run_from_practice_to_export_by_commands(emma, tmp_path):
    rows = "".join(f"p{i},{'dog' if i % 4 else 'cat'}\n" for i in range(40))
    (tmp_path / "dev.csv").write_text(f"id,label\n{rows}")
    emma(f"{CREATE} --open")
    assert "has a practice set" in emma("add-practice pets --labels dev.csv").stdout
    assert emma("announce pets Welcome").exit_code == 0
    assert "pets has no release 2" in emma("late-scoring pets on --release 2").stderr
    assert "is on for release 1" in emma("late-scoring pets on").stdout
    benchmark = Benchmark.objects.get()
    assert "practice-labels.csv" in benchmark.current.files
    assert benchmark.announcements.get().title == "Welcome"

    world.submit(world.person(team="Owls"), benchmark.current, world.predictions(1))
    assert "has not closed" in emma("export pets results.csv").stderr
    assert emma("admit pets --all").exit_code == emma("close pets").exit_code == 0
    emma("export pets results.csv")
    assert pl.read_csv(tmp_path / "results.csv")["team"].to_list() == ["Owls"]
