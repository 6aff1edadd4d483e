"""Only the co-steward's own commands compare files with the labels that they hold."""

import pytest

from apps.benchmarks.services.publishing import add_download, remove_file
from apps.benchmarks.services.releases import open_release
from emma.errors import BadInput
from emma.steward import actions
from tests import world
from tests.steward.conftest import URL


def seal(pair, tmp_path, *options, labels=None):
    (tmp_path / "labels.csv").write_bytes(labels or world.labels_file())
    return pair.emma("seal", "--labels", tmp_path / "labels.csv", "--metric", "accuracy", *options)


def test_the_operator_confirms_every_download_and_learns_nothing_from_it(pair, tmp_path):
    pair.seal()
    answers, requests = set(), []
    for content in (world.predictions(1), world.labels_file()):
        with pytest.raises(BadInput, match="cannot check") as refused:
            add_download(pair.release, "a.csv", content)
        answers.add(str(refused.value))
    assert len(answers) == 1
    add_download(pair.release, "a.csv", world.labels_file(), allow_unchecked=True)
    open_release(pair.release)
    pair.meddle = lambda request, forward: requests.append(request) or forward(request)
    pair.work()
    assert not any("published" in request.url.path for request in requests)

    requests.clear()
    found = pair.emma("check")
    assert (found.exit_code, "release 1/a.csv" in found.output) == (1, True)
    assert {request.method for request in requests} == {"GET"}
    remove_file(pair.release, "a.csv")
    assert pair.emma("check").exit_code == 0
    (tmp_path / "b.csv").write_bytes(world.labels_file())
    assert "holds the labels" in pair.emma("check", tmp_path / "b.csv", "--json").output


def test_sealing_checks_the_inputs_and_what_the_server_would_publish(pair, tmp_path):
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token)
    rows = "".join(f"row-{i},{y},{3 * y}\n" for i, y in enumerate(world.TRUTH))
    copied = seal(pair, tmp_path, "--features", "x", labels=f"id,label,x\n{rows}".encode())
    assert "`x` holds the labels" in copied.output
    add_download(pair.release, "a.csv", world.labels_file(), allow_unchecked=True)
    assert "holds the labels" in seal(pair, tmp_path, "--allow-unchecked").output
    add_download(pair.release, "a.csv", b"\x80\x04\x95\0", allow_unchecked=True)
    assert "was not checked" in seal(pair, tmp_path).output
    assert seal(pair, tmp_path, "--allow-unchecked").exit_code == 0
