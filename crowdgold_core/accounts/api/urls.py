"""Routes of the accounts app's API, under /api/."""

from django.urls import path

from crowdgold_core.accounts.api.views import users

urlpatterns = [
    path("me/", users.get_current_user, name="api-me"),
    path("users/", users.UserListView.as_view(), name="api-users"),
    path("users/invitations/", users.create_invitation, name="api-user-invitations"),
    path("users/<int:pk>/", users.UserDetailView.as_view(), name="api-user"),
    path("users/<int:pk>/password-link/", users.create_password_link, name="api-password-link"),
    path("audit-log/", users.AuditEventListView.as_view(), name="api-audit-log"),
]
