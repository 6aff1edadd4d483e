from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from apps.audit import selectors, services
from apps.audit.models import Entry, Log
from emma.errors import BadInput
from emma.ledger import checkpoints, tree
from emma.ledger.events.governance import BenchmarkCreated, TeamEntered
from emma.ledger.replay import LogState
from tests.honest_log import OPERATOR_KEY, STEWARD_KEY, HonestLog


def replayed(log):
    log, state = Log.objects.get(pk=log.pk), LogState()
    for data in selectors.all_entries(log):
        state.feed(data)
    assert state.tree.root() == selectors.tree_head(log).root
    return state


def test_an_append_takes_two_queries(log, django_assert_num_queries):
    with django_assert_num_queries(2):
        entry = services.append(log, TeamEntered("c"), actor="u")
    entry = Entry.objects.get(pk=entry.pk)
    assert (entry.index, entry.time, entry.type) == (25, log.now, "team.admitted")
    assert (entry.event, entry.leaf_hash) == (TeamEntered("c"), tree.leaf_hash(entry.data).hex())


def test_many_entries_are_written_in_bulk(log, django_assert_max_num_queries):
    with django_assert_max_num_queries(10):
        services.append_many(log, [(TeamEntered(str(number)), None) for number in range(1000)])
    assert len(replayed(log).teams) == 1003


def test_time_stands_still_while_the_clock_is_behind(log, monkeypatch):
    last = services.append(log, TeamEntered("c")).time
    monkeypatch.setattr(timezone, "now", lambda: last - timedelta(hours=1))
    assert services.lock(log.pk).now == last


def test_a_nested_lock_or_a_rolled_back_savepoint_leaves_the_tree_whole(log):
    services.append(services.lock(log.pk), TeamEntered("inner"))
    services.append(log, TeamEntered("outer"))
    with transaction.atomic():
        services.append(log, TeamEntered("undone"))
        transaction.set_rollback(True)
    services.append(log, TeamEntered("last"))
    assert list(replayed(log).teams)[3:] == ["inner", "outer", "last"]


def test_racing_writers_each_get_their_own_place(transactional_db):
    log = services.create_log("race")

    def write(event):
        with transaction.atomic():
            services.append(services.lock(log.pk), event)
        connection.close()

    write(BenchmarkCreated("race"))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, [TeamEntered(str(number)) for number in range(24)]))
    assert len(replayed(log).teams) == 24
    with pytest.raises(transaction.TransactionManagementError):
        services.lock(log.pk)


def test_the_database_itself_refuses_to_change_or_remove_an_entry(log):
    statements = ["UPDATE audit_entry SET type = 'x'", "DELETE FROM audit_entry WHERE id > 0"]
    if connection.vendor == "sqlite":
        statements.append("INSERT OR REPLACE INTO audit_entry SELECT * FROM audit_entry")
    else:
        connection.check_constraints()  # TRUNCATE is not even tried while any are deferred
        statements.append("TRUNCATE audit_entry CASCADE")
    for statement in statements:
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            connection.cursor().execute(statement)
    assert replayed(log).size == 25


def test_the_log_is_protected_again_after_a_flush(transactional_db):
    call_command("flush", interactive=False)
    with transaction.atomic():
        services.append(services.lock(services.create_log("x").pk), BenchmarkCreated("x"))
    with pytest.raises(DatabaseError, match="append-only"):
        Entry.objects.update(type="x")


def test_only_the_stewards_signature_on_this_log_is_kept(log, honest):
    for note, cause in (
        (checkpoints.cosign(honest.checkpoint(), OPERATOR_KEY), "not signed with"),
        (checkpoints.cosign(HonestLog(per_day=9).checkpoint(), STEWARD_KEY), "not one of this log"),
        (checkpoints.cosign(honest.admit("c").checkpoint(), STEWARD_KEY), "has 25 entries"),
        ("nonsense", "not a signed note"),
    ):
        with pytest.raises(BadInput, match=cause):
            services.cosign(log, note, STEWARD_KEY.public)
    for _ in range(2):
        services.cosign(log, honest.cosigned[0], STEWARD_KEY.public)
    assert selectors.checkpoint(log) == honest.cosigned[0]


@pytest.mark.parametrize("origin", ["", "two words", "a+b", "a\nb"])
def test_an_origin_that_no_checkpoint_could_carry_is_refused(origin):
    with pytest.raises(BadInput):
        services.create_log(origin)
