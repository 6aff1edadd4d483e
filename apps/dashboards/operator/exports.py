"""What an organiser takes away after close, for an overview paper or a grade sheet."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from allauth.account.models import EmailAddress
from django.db.models import Count
from django.http import FileResponse, HttpResponse

from apps.accounts.models import Membership, Team, User
from apps.benchmarks.admission import class_list_of, identity_of
from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Custody, Entrant, Release
from apps.leaderboard.downloads import csv_columns
from apps.leaderboard.notes import corrected_scores, notes_on
from apps.leaderboard.spreadsheet import attachment, csv_of_columns, csv_response
from apps.leaderboard.standings import Board, Kind, Standing
from apps.submissions.models import Status
from apps.submissions.proof import LATEX
from emma.custody.final_files import file_stem, write_final_files
from emma.errors import BadInput
from emma.metrics import score_title
from emma.problems import printable
from emma.stats.figures import Figure, digits

_DETAILS = "model_name", "training_data", "code_url", "commit", "note"


def export(release: Release, name: str) -> HttpResponse | FileResponse:
    if not release.benchmark.kind.has_board:
        raise BadInput("A private hold-out has a memo in place of these files.")
    if not release.is_closed:
        raise BadInput(f"{release} has not closed, so it has no results yet.")
    return EXPORTS[name](Board(release), f"{release.benchmark.slug}-{release.number}-{name}")


def _results(board: Board, filename: str) -> HttpResponse:
    """Return a CSV of the board's columns, plus each team's board score, provenance and notes."""
    rows, release = board[:], board.release
    notes = notes_on(release, rows)
    before = dict(Board(release, Kind.BOARD).rows.values_list("entrant", "score"))
    found = board.rows.values_list("entrant", *(f"attempt__{name}" for name in _DETAILS))
    details = {entrant: values for entrant, *values in found}
    columns = [
        *csv_columns(board, rows),
        ("board_score", [before.get(row.entrant) for row in rows]),
        *((name, [details[row.entrant][i] for row in rows]) for i, name in enumerate(_DETAILS)),
        ("notes", ["; ".join(notes.get(row.entrant, ())) for row in rows]),
    ]
    return csv_of_columns(filename, *zip(*columns, strict=True))


def _latex(board: Board, filename: str) -> HttpResponse:
    rows, release = board[:], board.release
    corrected, also = _corrected(release, rows), list(release.terms.spec.secondary)
    header = ["Rank", "Team", release.reserve_title, "95% interval", *also]
    header += ["Corrected score"] * bool(corrected) + ["Looks"]
    lines = []
    for row in rows:
        figure, others = row.figure, dict(row.figure.also) if row.figure else {}
        badges = ", ".join(badge.replace("_", " ") for badge in row.badges)
        cells = [
            str(row.rank or "--"),
            _as_text(f"{row.team} ({badges})" if badges else row.team),
            _number(figure),
            " to ".join(_number(figure, end) for end in figure.interval) if figure else "--",
            *(_number(others.get(name)) for name in also),
            *[_number(corrected.get(row.entrant))] * bool(corrected),
            str(row.looks),
        ]
        lines.append(" & ".join(cells) + r" \\")
    about = f"{release.benchmark}, release {release.number}: {score_title(release.terms.spec)}."
    text = [
        r"% Needs \usepackage{booktabs,longtable}. For names in other scripts, use LuaLaTeX.",
        rf"\begin{{longtable}}{{rl{'r' * (len(header) - 2)}}}",
        rf"\caption{{{_as_text(about)}}} \\",
        r"\toprule",
        " & ".join(map(_as_text, header)) + r" \\",
        r"\midrule",
        r"\endhead",
        *lines,
        r"\bottomrule",
        r"\end{longtable}",
    ]
    return attachment(filename, "\n".join(text) + "\n", "application/x-tex; charset=utf-8")


def _roster(board: Board, filename: str) -> HttpResponse:
    """One row for each person, with their team's result, so that it serves as a grade sheet."""
    release, rows = board.release, {row.entrant: row for row in board}
    corrected = _corrected(release, list(rows.values()))
    scored = release.attempts.filter(status=Status.SCORED, late=False)
    looks = dict(scored.values_list("entrant").annotate(Count("pk")))
    users = User.objects.filter(memberships__team__entrants__benchmark=release.benchmark)
    users |= User.objects.filter(seats__benchmark=release.benchmark)
    proved = EmailAddress.objects.filter(verified=True, user__in=users)
    verified = defaultdict(set)
    for owner, address in proved.values_list("user", "email"):
        verified[owner].add(address.lower())
    class_list, identity = class_list_of(release.benchmark), partial(identity_of, release.benchmark)
    absent = {digest: "not entered" for digest, name in class_list.items() if name}
    # Teams on a release that closed under the first rules were not told of this list.
    shows_addresses = release.rules_version >= 2
    people: list[list[object]] = []
    for user, team, standing in _people(release):
        proofs: list[User | Team | str | None] = [*sorted(verified[user.pk]), user, team.team]
        listed = [each for each in map(identity, filter(None, proofs)) if each in class_list]
        for digest in listed:
            absent.pop(digest, None)
        if user.email and (claimed := identity(user.email)) in absent:
            absent[claimed] = "address not verified"
        if team.merged_into and team.pk not in rows:
            team = team.merged_into
        row, email = rows.get(team.pk), user.email if shows_addresses else ""
        # A row for each entry of the list that is theirs, so that a lookup finds every entry.
        people.extend(
            [
                user.username,
                email,
                email.lower() in verified[user.pk],
                row.team if row else team.name,
                standing,
                team.is_admitted,
                bool(team.disqualified_for),
                looks.get(team.pk, 0),
                row and row.rank,
                row and row.band,
                _score(row.figure if row else None),
                _score(corrected.get(team.pk)),
                str(team.uid),
                name,
            ]
            for name in [class_list[digest] for digest in listed] or [""]
        )
    people.sort(key=lambda row: str(row[0]))
    header = "username email email_verified team membership admitted disqualified looks rank band"
    header += f" {release.reserve_kind}_score corrected_score team_id listed_as"
    for digest in sorted(absent, key=class_list.__getitem__):
        known = {"membership": absent[digest], "listed_as": class_list[digest]}
        people.append([known.get(name) for name in header.split()])
    return csv_response(filename, header.split(), people)


def _people(release: Release) -> Iterator[tuple[User, Entrant, str]]:
    """Yield each present or former team member, their team, and a status such as "left"."""
    benchmark, closed_at = release.benchmark, release.closed_at
    assert closed_at is not None
    entered = benchmark.entrants.filter(entered_at__lte=closed_at)
    entered = entered.select_related("merged_into", "team")
    teams = {entrant.team_id: entrant for entrant in entered if entrant.team_id}
    taken = benchmark.seats.select_related("user", "entrant__team")
    seats = {seat.user_id: seat for seat in taken}
    members, listed = Membership.objects.filter(team__in=entered.values("team")), set()
    for member in members.select_related("user"):
        team, seat = teams[member.team_id], seats.get(member.user_id)
        if seat and seat.entrant_id != (team.merged_into_id or team.pk):
            continue  # they compete in another team
        listed.add(member.user_id)
        standing = "member" if member.joined_at <= closed_at else "joined after close"
        yield member.user, team, "removed" if seat and seat.removed else standing
    for user, seat in seats.items():
        if user not in listed and seat.entrant.entered_at <= closed_at:
            yield seat.user, seat.entrant, "left"


def _entries(board: Board, filename: str) -> FileResponse:
    release = board.release
    if release.custody == Custody.STEWARD and release.terms.shares_entries:
        raise BadInput(
            "Only the co-steward can decrypt the files. They pack them with "
            f"`emma steward entries {release.number} entries.zip`."
        )
    found = board.rows.values_list("entrant__name", "entrant__uid", "attempt_uid")
    entries = [(file_stem(name, str(team)), attempt) for name, team, attempt in found]
    file = tempfile.SpooledTemporaryFile(2**25)  # noqa: SIM115, as the response closes it
    write_final_files(file, release.terms, embedded().release_store(str(release.uid)), entries)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=filename)


def _corrected(release: Release, rows: Sequence[Standing]) -> dict[int, Figure | None]:
    return dict(corrected_scores(release, [row.entrant for row in rows]))


def _score(figure: Figure | None) -> float | None:
    return figure.score if figure else None


def _number(figure: Figure | None, value: float | None = None) -> str:
    if figure is None:
        return "--"
    return digits(figure.score if value is None else value, figure.step).replace("\u2212", "$-$")


def _as_text(text: str) -> str:
    return printable(text).translate(LATEX)


EXPORTS: Mapping[str, Callable[[Board, str], HttpResponse | FileResponse]] = {
    "results.csv": _results,
    "results.tex": _latex,
    "roster.csv": _roster,
    "entries.zip": _entries,
}
