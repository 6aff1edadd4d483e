from typing import Any

from allauth.account.models import EmailAddress
from django.db.models.functions import Lower

from apps.accounts.models import Invitation, User
from apps.benchmarks.models import Invite

# The columns of each of a user's relations. None is a secret, or another person's.
_IN_BENCHMARK = "release__benchmark__slug"
COLUMNS = {
    "emailaddress_set": ["email", "verified", "primary"],
    "authenticator_set": ["type", "created_at", "last_used_at"],
    "socialaccount_set": ["provider", "uid", "extra_data", "date_joined", "last_login"],
    "tokens": ["name", "created_at", "expires_at"],
    "memberships": ["team__name", "joined_at"],
    "removals": ["team__name"],
    "invitations_sent": ["team__name", "email", "expires_at"],
    "benchmark_invites_sent": ["benchmark__slug", "kind", "email", "expires_at"],
    "benchmark_invites": ["benchmark__slug", "kind", "expires_at"],
    "roles": ["benchmark__slug", "kind"],
    "roles_ever_held": ["benchmark__slug", "kind"],
    "seats": ["benchmark__slug", "entrant__name", "removed"],
    "decisions": ["attempt__release__benchmark__slug", "text"],
    "setups": ["created_at"],
    "attempts": [
        *("uid", _IN_BENCHMARK, "entrant__name", "number", "created_at", "status", "score"),
        *("note", "model_name", "training_data", "code_url", "commit", "read_as"),
    ],
    "registrations": ["uid", _IN_BENCHMARK, "model_name", "architecture", "training", "created_at"],
    "sign_offs": ["record__uid", "approved", "comment"],
    "appeals": ["attempt__uid", "text", "filed_at", "decision", "ruling", "decided_at"],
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
    # Anyone can type an address, so only a verified one shows what was sent to it.
    proven = EmailAddress.objects.filter(user=user, verified=True).values(lowered=Lower("email"))
    found["invitations_by_email"] = [
        {"to": name, "email": email, "expires_at": expires_at}
        for model, to in ((Invitation, "team__name"), (Invite, "benchmark__slug"))
        for name, email, expires_at in model.objects.alias(address=Lower("email"))
        .filter(address__in=proven)
        .values_list(to, "email", "expires_at")
    ]
    return found


def _plain(column: str) -> str:
    """Shorten a lookup to a field name: `release__benchmark__slug` becomes `benchmark`."""
    return column.split("__")[-2] if "__" in column else column
