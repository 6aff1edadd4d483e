"""A metric of one's own. What does not depend on the sandbox is tested in this process."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from apps.commands import main
from emma import Holdout, sandbox
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.metrics import scorer
from emma.metrics.plugins import from_function
from emma.metrics.scorer import read_scorer
from emma.scoring import evaluate
from emma.spec import Task
from tests import scorers, world

HEAD = "import numpy as np\ndef own(labels, predictions{}):\n    {}\n"
HITS = "np.array([a == b for a, b in zip(labels, predictions)])"


def source(body, answer="class", extras="", higher=True, more=""):
    declared = f"own.answer, own.higher_is_better = {answer!r}, {higher}\nscore = own\n{more}"
    return HEAD.format(extras, body) + declared


def lines(column, values, **others):
    rows = (
        {"id": f"r{row}", column: value} | {name: each[row] for name, each in others.items()}
        for row, value in enumerate(values)
    )
    return "\n".join(map(json.dumps, rows)).encode()


def scored(metric, labels, predictions, own=None, **columns):
    plan = LabelPlan((TaskPlan("label", metric, scorer=own),), **{name: name for name in columns})
    data = read_labels(lines("label", labels, **columns), plan)
    read = read_predictions(lines("prediction", predictions), data.spec, data.ids)
    return evaluate(data.spec, data.labels, read)


def box(n, **more):
    return [{"category_id": 1, "bbox": [n, 0, 5, 5], **more}]


@pytest.mark.parametrize(
    ("answer", "label", "prediction", "is_right"),
    [
        ("class", lambda n: "ab"[n % 2], lambda n: "ab"[n % 2], "a == b and a in classes"),
        ("probability", lambda n: n % 2, lambda n: 0.1 + n % 2 / 2, "a == classes[int(b > 0.5)]"),
        ("number", lambda n: n / 2, lambda n: n / 2, "a == b"),
        ("text", lambda n: ["x", f"Word {n}"], lambda n: f"Word {n}", "b in a and a != b"),
        ("set", lambda n: ["x", f"n{n}"], lambda n: [f"N{n}", "x"], "a == b"),
        ("spans", lambda n: [[n, n + 2, "PER"]], lambda n: [[n, n + 2, "PER"]], "a == b"),
        ("ranking", lambda n: [f"d{n}"], lambda n: [f"d{n}", "e"], "a.get(b[0], 0)"),
        ("mask", lambda n: f"{n + 1} 2", lambda n: f"{n + 1} 2", "a[0][1] == b[0][1]"),
        ("boxes", box, lambda n: box(n, score=0.5), "a[0]['bbox'] == b[0]['bbox']"),
        ("json", lambda n: {"a": [n], "b": {}}, lambda n: {"b": {}, "a": [n]}, "{**a} == b"),
        ("json", lambda n: [{"a": n}, [1]], lambda n: [{"a": n}, [1]], "a == b"),
    ],
)
def test_it_gets_real_answers_of_every_type(install_metrics, answer, label, prediction, is_right):
    body = f"return [{is_right} for a, b in zip(labels, predictions)]"
    install_metrics(source(body, answer, ", classes"))
    guesses = [prediction(n + (n < 10)) for n in range(40)]
    assert scored("own", map(label, range(40)), guesses).score == 0.75


@pytest.mark.parametrize("one_score", [False, True])
def test_uploaded_or_installed_it_matches_its_built_in_twin(
    install_metrics, needs_sandbox, one_score
):
    errors = "assert len(set(groups)) < len(groups); errors = abs(labels - predictions)"
    body = f"{errors}; return {'np.average(errors, weights=weights)' if one_score else 'errors'}"
    install_metrics(code := source(body, "number", ", weights, groups", higher=False))
    labels, noise, weights = np.random.default_rng(0).uniform(1, 3, (3, 1000))
    rows = labels.tolist(), (labels + noise - 2).tolist()
    columns = {"weight": weights.tolist(), "group": [n // 5 for n in range(1000)]}
    uploaded = scored("scorer", *rows, read_scorer(code.encode()), **columns)
    twin = scored("mae", *rows, **columns)
    assert uploaded == scored("own", *rows, **columns)
    assert uploaded.score == pytest.approx(twin.score)
    assert uploaded.standard_error == pytest.approx(
        twin.standard_error, 0.25 if one_score else 1e-6
    )


@pytest.mark.parametrize(
    ("code", "says"),
    [
        (source(f"return {HITS}", higher=None), "which way is better"),
        (source(f"return {HITS}", higher=False), "says that lower is better"),
        (source(f"return {HITS}", "classes"), "one of: class"),
        (source(f"return {HITS}", extras=", ids"), "only `weights`"),
        (source("return (predictions[labels == 1] == 1).sum()"), "first label was `'a'`"),
        (source(f"{HITS}"), "must return a number"),
        (source(f"return {HITS}[1:]"), "one for each row"),
        (source("return np.nan"), "NaN"),
        (source(f"return {HITS} + np.random.rand() / 9"), "fixed seed"),
        (source(f"return 100 * {HITS}", more="own.bounds = 0, 1"), "does not allow"),
    ],
)
def test_the_trial_names_what_is_wrong(code, says):
    exec(code, found := {})
    task = Task("label", "class", "own", ("a", "b"))
    with pytest.raises(BadInput, match=says):
        assert from_function("own", found["own"]).for_task(task).trial


def test_answers_of_a_special_form_are_tried_on_its_own_example(install_metrics):
    body = "return [abs(float(a[0]) - float(b)) for a, b in zip(labels, predictions)]"
    install_metrics(code := source(body, "text", higher=False))
    with pytest.raises(BadInput, match=r"score\.example"):
        Holdout(["1", "2"] * 50, "own")
    install_metrics(code + "own.example = [['1'], ['3']], ['1', '3']")
    assert scored("own", ["1", "2"] * 50, ["2"] * 100).score == 0.5
    with pytest.raises(BadInput, match="no samples"):
        scored("own", ["1", "2"] * 50, [["2", "3"]] * 100)


def test_a_function_that_changes_its_arguments_changes_no_later_call(install_metrics):
    body = "return np.mean([a.pop() == b for a, b in zip(labels, predictions)])"
    install_metrics(source(body, "text"))
    found = scored("own", ["a b"] * 64, ["a b", "c"] * 32)
    assert (found.score, found.standard_error) == pytest.approx((0.5, 0.063), abs=0.001)


def test_rounding_follows_the_scale_of_the_score(install_metrics):
    install_metrics(source(f"return 100 * {HITS}"))
    labels = world.TRUTH
    own, twin = (Holdout(labels, name).submit(labels) for name in ("own", "accuracy"))
    assert own.figure.step == pytest.approx(100 * twin.figure.step)


@pytest.mark.parametrize(
    ("raw", "says"),
    [
        (b"def score(a, b)\n", "Line 1 is not Python"),
        (b"\n\nimport no_such_package", "Line 3, `import no_such_package`, raised ModuleNot"),
        ("x = 1".encode("utf-16"), "UTF-8"),
        (b"x = 1\n# a comment\rx = 2", "Line 2 has the control character"),
        (b"#" * 100_001, "at most 100,000 bytes"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_scorer_is_told_why(needs_sandbox, raw, says):
    with pytest.raises(BadInput, match=says):
        read_scorer(raw)


def test_only_numbers_of_the_right_shape_leave_and_no_state_stays(
    needs_sandbox, monkeypatch, capfd
):
    body = f"""print(labels)
    if len(labels) > 20:
        open("/tmp/state", "x")
    while len(labels) == 42: pass
    if len(labels) == 44:
        open("/tmp/output.csv", "w").write(str(labels)[:80]); __import__("os")._exit(0)
    return {HITS}"""
    own = read_scorer(source(body).encode())
    for _ in range(2):
        assert scored("scorer", ["ham", "spam"] * 20, ["ham"] * 40, own).score == 0.5
    assert scored("scorer", ["ham", "spam"] * 22, ["ham"] * 44, own) is None
    monkeypatch.setattr(scorer, "LIMITS", replace(scorer.LIMITS, seconds=0.3))
    assert scored("scorer", ["ham", "spam"] * 21, ["ham"] * 42, own) is None
    assert "ham" not in "".join(capfd.readouterr())


def test_a_team_scores_at_home_but_only_in_the_sandbox(needs_sandbox, tmp_path, monkeypatch):
    files = {"labels": world.labels_file(), "guesses": world.predictions(1)}
    files["scorer.py"] = scorers.EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig")
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    def emma(command, *more):
        return CliRunner().invoke(
            main, [command, "labels", "guesses", "--scorer", "scorer.py", *more]
        )

    exact = pytest.approx(scorers.expected(world.guesses(1)))
    assert json.loads(emma("score", "--json").stdout)["score"] == exact
    assert json.loads(emma("review", "--json").stdout)["best"] == exact
    assert "takes the place of --metric" in emma("score", "--metric", "accuracy").output
    monkeypatch.setattr(sandbox, "why_unavailable", lambda: "The sandbox needs Linux.")
    refused = emma("score")
    assert refused.exit_code == 2
    assert "WSL 2" in refused.output
