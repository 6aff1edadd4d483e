"""Triggers by which the database itself refuses to change or remove an entry.

SQLite drops a table's triggers when a migration rebuilds it, so such a migration calls `protect`.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

_MESSAGE = "'the audit log is append-only'"
_ABORT = f"BEGIN SELECT RAISE(ABORT, {_MESSAGE}); END"

_PROTECT = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit_entry {_ABORT}",
        f"CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit_entry {_ABORT}",
        # INSERT OR REPLACE removes the old row without firing a delete trigger.
        f"""CREATE TRIGGER audit_no_replace BEFORE INSERT ON audit_entry
            WHEN EXISTS (SELECT 1 FROM audit_entry WHERE id = NEW.id
                OR (log_id = NEW.log_id AND "index" = NEW."index"))
            {_ABORT}""",
    ],
    "postgresql": [
        f"""CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE restrict_violation USING MESSAGE = {_MESSAGE}; END $$""",
        """CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entry
            FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()""",
    ],
}
_UNPROTECT = {
    "sqlite": [f"DROP TRIGGER IF EXISTS audit_no_{act}" for act in ("update", "delete", "replace")],
    "postgresql": ["DROP FUNCTION IF EXISTS audit_refuse CASCADE"],
}


def protect(connection: BaseDatabaseWrapper) -> None:
    _run(connection, _UNPROTECT[connection.vendor] + _PROTECT[connection.vendor])


def unprotect(connection: BaseDatabaseWrapper) -> None:
    _run(connection, _UNPROTECT[connection.vendor])


def _run(connection: BaseDatabaseWrapper, statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
