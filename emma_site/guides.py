"""Which part of the manual explains each page of the site. The header's Help link leads there."""

# For each part of the manual, the names of the URL patterns that it explains.
_EXPLAINS = {
    "README.md": "home benchmarks account manual",
    "tutorial.md": "first_operator",
    "board.md": "board release_board team_page before_and_after",
    "board.md#comparing-two-teams": "compare_teams",
    "challenge.md#a-practice-set": "practice",
    "challenge.md#announcements": "announcements",
    "challenge.md": "manage_phases",
    "client.md": "tokens",
    "downloads.md": "manage_files",
    "hosting.md#look-after-it": "queue outbox operators",
    "memo.md": "holdout_memo",
    "memo.md#earlier-looks": "holdout_import holdout_confirm holdout_correct",
    "mistakes.md": "manage_undo",
    "mistakes.md#correct-the-labels": "manage_labels corrections",
    "operations.md#personal-data": "personal_data erase_account",
    "organiser.md#make-a-benchmark": "new_benchmark setup_columns setup_review",
    "organiser.md#run-it": "manage manage_details",
    "preregistration.md": "registrations register registration amend_registration",
    "rotation.md": "rotation releases carried carry_over",
    "steward.md": "desk",
    "steward.md#at-the-desk": (
        "desk_registrations desk_appeals desk_corrections manage_appeals flags"
    ),
    "steward.md#re-scoring": "rescoring",
    "submitter.md": "about submit attempt benchmark_invite",
    "submitter.md#your-team": "teams team_members team_invitation",
    "team-lead.md": "holdout",
    "teams.md#admit-teams": "manage_admission",
    "teams.md#manage-a-team": "manage_teams manage_team",
    "teams.md#roles": "manage_people",
    "verifying.md": "audit_log log_entry",
}
# A private hold-out shares these pages with a public benchmark, but uses them in its own way.
_EXPLAINS_ON_A_HOLDOUT = {
    "team-lead.md#for-engineers": "about submit attempt benchmark_invite",
    "team-lead.md#when-someone-leaves": "manage_teams",
    "team-lead.md": "manage rotation",
}


def _by_page(explains: dict[str, str]) -> dict[str, str]:
    return {page: guide for guide, pages in explains.items() for page in pages.split()}


GUIDES = _by_page(_EXPLAINS)
HOLDOUT_GUIDES = GUIDES | _by_page(_EXPLAINS_ON_A_HOLDOUT)
