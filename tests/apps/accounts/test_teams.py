import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from apps.accounts import services
from apps.accounts.models import Invitation, Team, fold
from emma.errors import BadInput


@pytest.mark.parametrize("name", ["STRASSE", " straße ", "Ｓtraße", "Stra\u200bße"])
def test_a_name_that_reads_like_a_taken_one_is_refused(team, name):
    with pytest.raises(BadInput, match="exists already"):
        services.create_team(name)


@pytest.mark.parametrize(
    "name", ["", " ", "\u200b", "a\0", "a\x1b[2J", "\u202ea", "\udcff", "a" * 101]
)
def test_a_name_must_be_printable(db, name):
    with pytest.raises(BadInput, match="printable"):
        services.create_team(name)


@given(st.text(st.characters(categories=["Ll", "Lu", "Nd"]), min_size=1), st.integers(0, 9))
def test_an_invisible_mark_never_makes_a_new_name(name, at):
    assert fold(f"{name[:at]}\u200d{name[at:]}") == fold(name)


def test_an_invitation_lets_one_person_in(client, team, founder, guest, django_user_model):
    link = services.invite(team, by=founder)
    for user in founder, guest, django_user_model.objects.create_user("late"):
        client.force_login(user)
        response = client.post(link)
    assert set(team.members.all()) == {founder, guest}
    assert response.status_code == 404


def test_looking_at_an_invitation_does_not_accept_it(client, team, founder, guest):
    client.force_login(guest)
    assert client.get(services.invite(team, by=founder)).status_code == 200
    assert not guest.teams.exists()


def test_an_expired_invitation_is_dead(client, team, founder, guest):
    link = services.invite(team, by=founder)
    Invitation.objects.update(expires_at=timezone.now())
    client.force_login(guest)
    assert client.post(link).status_code == 404


def test_a_removed_member_cannot_return_by_their_own_link(client, team, founder, guest):
    services.join_team(team, guest)
    link = services.invite(team, by=guest)
    client.force_login(founder)
    client.post(reverse("remove_member", args=[guest.memberships.get().pk]))
    client.force_login(guest)
    client.post(link)
    assert not guest.teams.exists()


def test_a_newcomer_cannot_remove_the_founder(client, team, founder, guest):
    services.join_team(team, guest)
    client.force_login(guest)
    url = reverse("remove_member", args=[founder.memberships.get().pk])
    assert client.post(url).status_code == 403


def test_a_refused_join_says_why_and_keeps_the_invitation(
    client, team, founder, guest, monkeypatch
):
    def refuse(team, user, invited_by):
        raise BadInput("You are in a rival team.")

    monkeypatch.setattr(services, "before_joining", [refuse])
    client.force_login(guest)
    assert "rival team" in client.post(services.invite(team, by=founder)).text
    assert Invitation.objects.exists()
    assert not guest.teams.exists()


def test_a_team_that_entered_nothing_goes_with_its_last_member(client, team, founder):
    client.force_login(founder)
    client.post(reverse("leave_team", args=[team.uid]))
    assert not Team.objects.exists()


def test_outsiders_and_superusers_cannot_touch_a_team(client, team, founder, guest):
    services.invite(team, by=founder)
    guest.is_superuser = guest.is_staff = guest.is_operator = True
    guest.save()
    client.force_login(guest)
    for name, key in [
        ("team_members", team.uid),
        ("remove_member", team.memberships.get().pk),
        ("withdraw_invitation", team.invitations.get().pk),
    ]:
        assert client.post(reverse(name, args=[key])).status_code == 404


def test_a_taken_name_is_a_form_error(client, team, guest):
    client.force_login(guest)
    assert "exists already" in client.post(reverse("teams"), {"name": team.name}).text


def test_invitations_cannot_be_used_to_send_spam(client, team, founder, monkeypatch):
    monkeypatch.setattr("apps.accounts.access.DAILY_EMAILS", 2)
    client.force_login(founder)
    for email in ["a@example.org"] * 3 + [""]:
        client.post(reverse("team_members", args=[team.uid]), {"email": email})
    assert sorted(team.invitations.values_list("email", flat=True)) == ["", *["a@example.org"] * 2]
