from django.urls import URLPattern, path

from apps.accounts import views

urlpatterns = [
    path("account/", views.account, name="account"),
    path("account/tokens/", views.tokens, name="tokens"),
    path("account/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke_token"),
    path("account/operators/", views.operators, name="operators"),
    path("account/operators/<uuid:uid>/remove/", views.dismiss_operator, name="dismiss_operator"),
    path("account/outbox/", views.unsent_email, name="outbox"),
    path("setup/<key>/", views.first_operator, name="first_operator"),
    path("teams/", views.teams, name="teams"),
    path("teams/<uuid:uid>/", views.team_members, name="team_members"),
    path("teams/<uuid:uid>/leave/", views.leave_team, name="leave_team"),
    path("teams/<uuid:uid>/rename/", views.rename_team, name="rename_team"),
    path("teams/members/<int:pk>/remove/", views.remove_member, name="remove_member"),
    path("teams/invitations/<int:pk>/", views.withdraw_invitation, name="withdraw_invitation"),
    path("teams/join/<secret>/", views.team_invitation, name="team_invitation"),
]
api_urlpatterns: list[URLPattern] = []
