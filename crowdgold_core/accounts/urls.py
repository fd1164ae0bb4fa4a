"""Routes of the accounts app's pages."""

from django.contrib.auth.views import LogoutView
from django.urls import path

from crowdgold_core.accounts.services.invitations import Purpose
from crowdgold_core.accounts.views import account, audit_log, one_time_links, sign_in, users

urlpatterns = [
    path("account/", account.edit_account, name="account"),
    path("account/tokens/<int:token_id>/revoke/", account.revoke_token, name="revoke-token"),
    path("audit-log/", audit_log.list_audit_events, name="audit-log"),
    *[
        path(
            f"{purpose}/<str:secret>/",
            one_time_links.redeem_one_time_link,
            {"purpose": purpose},
            name=f"link-{purpose}",
        )
        for purpose in Purpose.values
    ],
    path("login/", sign_in.SignInView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("login/forgotten/", sign_in.request_password_reset, name="forgotten-password"),
    path("users/", users.list_users, name="users"),
    path("users/<int:user_id>/", users.edit_user, name="user"),
    path("users/invitations/<int:link_id>/withdraw/", users.revoke_invitation, name="withdraw-user-invitation"),
]
