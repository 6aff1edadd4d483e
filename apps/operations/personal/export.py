from typing import Any

from apps.accounts.models import User

# The columns of each of a user's relations. None is a secret, or another person's.
_IN_BENCHMARK = "release__benchmark__slug"
COLUMNS = {
    "emailaddress_set": ["email", "verified", "primary"],
    "authenticator_set": ["type", "created_at", "last_used_at"],
    "socialaccount_set": ["provider", "uid", "extra_data", "date_joined", "last_login"],
    "tokens": ["name", "created_at", "expires_at"],
    "memberships": ["team__name", "joined_at"],
    "invitations_sent": ["team__name", "email", "expires_at"],
    "benchmark_invites_sent": ["benchmark__slug", "kind", "email", "expires_at"],
    "benchmark_invites": ["benchmark__slug", "kind", "expires_at"],
    "roles": ["benchmark__slug", "kind"],
    "roles_ever_held": ["benchmark__slug", "kind"],
    "seats": ["benchmark__slug", "entrant__name"],
    "decisions": ["attempt__release__benchmark__slug", "text"],
    "setups": ["created_at"],
    "attempts": [
        *("uid", _IN_BENCHMARK, "entrant__name", "number", "created_at", "status", "score"),
        *("note", "model_name", "training_data", "code_url", "commit"),
    ],
    "registrations": ["uid", _IN_BENCHMARK, "model_name", "architecture", "training", "created_at"],
    "sign_offs": ["record__uid", "approved", "comment"],
    "rulings": ["attempt__uid", "decision", "ruling", "decided_at"],
    "declarations": ["benchmark__slug", "text"],
    "nominations": [_IN_BENCHMARK, "entrant__name", "at"],
}
_ACCOUNT = ["uid", "username", "first_name", "last_name", "email", "is_operator", "date_joined"]


def export(user: User) -> dict[str, Any]:
    found: dict[str, Any] = {
        "account": {name: getattr(user, name) for name in [*_ACCOUNT, "last_login"]}
    }
    for relation, columns in COLUMNS.items():
        rows = getattr(user, relation).order_by("pk").values_list(*columns)
        names = [_plain(column) for column in columns]
        found[relation.removesuffix("_set")] = [dict(zip(names, row, strict=True)) for row in rows]
    return found


def _plain(column: str) -> str:
    """Shorten a lookup to a field name: `release__benchmark__slug` becomes `benchmark`."""
    return column.split("__")[-2] if "__" in column else column
