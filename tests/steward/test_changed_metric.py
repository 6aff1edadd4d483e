from apps.benchmarks.services.releases import open_release
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.steward import actions
from emma.terms import Terms
from tests import world
from tests.steward.conftest import URL

SOURCE = """
def hit_rate(labels, predictions):
    return (labels == predictions).mean()

hit_rate.kind = "class"
"""


def test_a_co_steward_with_other_code_stops_and_spends_nothing(pair, install_metrics):
    install_metrics(SOURCE)
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token, teams=None)
    dataset = read_labels(world.labels_file(), LabelPlan((TaskPlan(None, "hit_rate"),)))
    pair.do(actions.seal, dataset, Terms(dataset.spec))
    open_release(pair.release)
    pair.work()
    attempt = pair.send(world.person(team="Owls"), 1)

    install_metrics(SOURCE.replace("mean()", "mean() ** 2"))
    result = pair.emma("run", "--once")
    assert result.exit_code != 0
    assert "`hit_rate` is not the one that was sealed" in result.output
    attempt.refresh_from_db()
    assert attempt.judged_entry is None

    install_metrics(SOURCE)
    pair.work()
    attempt.refresh_from_db()
    assert 0.68 < attempt.figure.score < 0.82
