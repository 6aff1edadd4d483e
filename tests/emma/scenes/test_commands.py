import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from apps.commands import main
from emma.scenes import get_generator, labelled_csv


@pytest.fixture
def emma(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        return CliRunner().invoke(main, line.split())

    assert run("scenes train train.csv --rows 1000").exit_code == 0
    return run


def test_the_tutorial_goes_from_download_to_a_score(emma):
    emma("scenes practice practice.csv --rows 500")
    emma("baseline linear train.csv --inputs practice.csv --predictions mine.csv --model m.onnx")
    scored = emma(
        "score practice.csv mine.csv --json --environment environment "
        "--task angle:mae --task line_of_sight:brier --task material:accuracy"
    )
    assert json.loads(scored.stdout)["score"] > 0.3
    assert b"material_logits" in Path("m.onnx").read_bytes()


def test_a_published_secret_regenerates_the_held_out_set(emma):
    emma(f"scenes held-out set.csv --rows 50 --secret {'ab' * 32}")
    expected = get_generator("radio").held_out(b"\xab" * 32, 50)
    assert Path("set.csv").read_bytes() == labelled_csv(expected)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("scenes held-out set.csv", "needs --secret"),
        ("scenes held-out set.csv --secret xyz", "hexadecimal"),
        ("scenes held-out set.csv --secret abcd", "32 bytes"),
        ("scenes train set.csv --secret abcd", "takes no --secret"),
        ("scenes train no/folder.csv --rows 1", "cannot be written"),
        ("baseline linear train.csv", "--model"),
        ("baseline linear train.csv --model train.csv", "overwrite"),
        ("baseline linear bare.csv --model m.onnx", "missing: `angle`"),
    ],
)
def test_a_mistake_is_named(emma, line, cause):
    Path("bare.csv").write_text("id,v00\na,1\nb,2\n")
    result = emma(line)
    assert result.exit_code == 2
    assert cause in result.stderr
