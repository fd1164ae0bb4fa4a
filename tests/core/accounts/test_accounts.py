import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.test import Client, RequestFactory
from django.utils import timezone

from crowdgold_core.accounts.models import ApiToken, Attempt, AuditEvent, OneTimeLink, User
from crowdgold_core.accounts.services import invitations, rate_limits
from crowdgold_core.accounts.services.users import create_annotator, update_user_access
from crowdgold_core.exceptions import UserError
from tests.helpers.environment import PASSWORD, make_user, wait_until

pytestmark = pytest.mark.django_db

NEW_PASSWORD = "quiet-harbour-lamp"


def create_authenticated_client(user):
    client = Client()
    client.force_login(user)
    return client


def create_account(link, username, password=PASSWORD):
    return Client().post(link, {"username": username, "password1": password, "password2": password})


def sign_in(username, password=PASSWORD, address="192.0.2.1"):
    return Client().post("/login/", {"username": username, "password": password}, REMOTE_ADDR=address).status_code


def set_password(link):
    return Client().post(link, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD})


def extract_link(text):
    return re.search(r"/\w+/cg_\w+/", text)[0]


def test_setup_link_creates_one_admin_and_invalidates_other_links():
    first, second_link = invitations.create_setup_link(), invitations.create_setup_link()
    assert "too common" in create_account(first, "Ada", "password").text
    create_account(first, "Ada")
    for link in (first, second_link):
        create_account(link, "second")
    assert list(User.objects.values_list("username", "role")) == [("ada", "admin")]
    assert invitations.create_setup_link() is None
    assert sign_in("ADA") == 302


def test_invitation_is_redeemed_once_under_race(admin):
    secret = invitations.create_invitation_link(admin, "lead").split("/")[2]
    first_link, second_link = (invitations.find_link("invitation", secret) for _ in range(2))
    invitations.redeem_link(first_link, User(username="one"))
    with pytest.raises(UserError, match="already used"):
        invitations.redeem_link(second_link, User(username="other"))


def test_invitation_grants_role_once_and_is_stored_as_digest(admin):
    page = create_authenticated_client(admin).post("/users/", {"role": "lead", "note": "<i>Grace</i>"}).text
    link = extract_link(page)
    assert "<i>Grace" not in page
    assert "Only this machine" not in page
    assert link.split("/")[2] not in str(OneTimeLink.objects.values())
    assert "is taken" in create_account(link, "ADMIN").text
    assert [create_account(link, name).status_code for name in ("grace", "again")] == [302, 410]
    assert User.objects.get(username="grace").role == "lead"


def test_invitation_page_warns_about_loopback_link(admin, settings):
    def invite():
        return create_authenticated_client(admin).post("/users/", {"role": "lead"}, HTTP_HOST="127.0.0.1:8000").text

    assert "Only this machine" in invite()
    settings.PUBLIC_URL = "https://label.example.org"
    assert "Only this machine" not in invite()
    assert "https://label.example.org/invitation/cg_" in invite()


def test_invitation_is_invalid_after_withdrawal_expiry_or_issuer_demotion(admin):
    other_admin = make_user("other", "admin")
    withdrawn, old, orphan = (
        invitations.create_invitation_link(issuer, "admin") for issuer in (admin, admin, other_admin)
    )
    first, second, _ = OneTimeLink.objects.order_by("pk")
    create_authenticated_client(admin).post(f"/users/invitations/{first.pk}/withdraw/")
    OneTimeLink.objects.filter(pk=second.pk).update(expires=timezone.now())
    update_user_access(admin, other_admin, role="lead", is_active=True)
    assert [Client().get(link).status_code for link in (withdrawn, old, orphan)] == [410] * 3


def test_password_link_resets_password_and_invalidates_sessions(admin, lead):
    old_session = create_authenticated_client(lead)
    link = extract_link(create_authenticated_client(admin).post(f"/users/{lead.pk}/", {"password-link": ""}).text)
    assert [set_password(link).status_code for _ in range(2)] == [302, 410]
    assert (sign_in("lead"), sign_in("lead", NEW_PASSWORD)) == (200, 302)
    assert old_session.get("/account/").status_code == 302


def test_password_reset_mail_prevents_account_enumeration(lead, settings, mailoutbox, client):
    assert "Mail me" not in client.get("/login/forgotten/").text
    settings.EMAIL_HOST, settings.PUBLIC_URL = "mail.example.org", "https://label.example.org"
    User.objects.update(email="lead@example.org")
    pages = [client.post("/login/forgotten/", {"email": to}).text for to in ("no@example.org", "LEAD@example.org")]
    assert pages[0] == pages[1]
    [message] = wait_until(lambda: mailoutbox)
    assert "https://label.example.org/password/" in message.body
    set_password(extract_link(message.body))
    assert sign_in("lead", NEW_PASSWORD) == 302


def test_password_change_requires_current_password(lead):
    client, new = (
        create_authenticated_client(lead),
        {"form": "password", "new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD},
    )
    status_codes = [client.post("/account/", new | {"old_password": old}).status_code for old in ("wrong", PASSWORD)]
    assert status_codes == [200, 302]
    assert client.get("/account/").status_code == 200
    assert sign_in("lead", NEW_PASSWORD) == 302


def test_api_token_is_invalid_after_revocation_or_suspension(lead, admin):
    client = create_authenticated_client(lead)
    pages = [client.post("/account/", {"form": "token", "name": name}).text for name in ("one", "two")]
    first_token, second_token = (re.search(r"cg_\w+", page)[0] for page in pages)

    def get_current_user(secret):
        return Client().get("/api/me/", headers={"Authorization": f"Bearer {secret}"})

    assert get_current_user(first_token).json()["username"] == "lead"
    assert first_token not in f"{ApiToken.objects.values()}{AuditEvent.objects.values()}{client.get('/account/').text}"
    revoke_url = f"/account/tokens/{ApiToken.objects.get(name='one').pk}/revoke/"
    assert create_authenticated_client(admin).post(revoke_url).status_code == 404
    client.post(revoke_url)
    assert (get_current_user(first_token).status_code, get_current_user(second_token).status_code) == (401, 200)
    create_authenticated_client(admin).patch(
        f"/api/users/{lead.pk}/", {"is_active": False}, content_type="application/json"
    )
    assert (get_current_user(second_token).status_code, client.get("/account/").status_code) == (401, 302)
    create_authenticated_client(admin).patch(
        f"/api/users/{lead.pk}/", {"is_active": True}, content_type="application/json"
    )
    assert get_current_user(second_token).status_code == 401


def test_session_ends_on_logout_and_expiry(lead):
    logout_client, other_client, copy = create_authenticated_client(lead), create_authenticated_client(lead), Client()
    copy.cookies["sessionid"] = logout_client.cookies["sessionid"].value
    logout_client.post("/logout/")
    assert [client.get("/api/me/").status_code for client in (copy, other_client)] == [401, 200]
    Session.objects.update(expire_date=timezone.now())
    assert other_client.get("/api/me/").status_code == 401
    assert Client().get("/api/me/", HTTP_COOKIE='sessionid="abcdefgh\\000"').status_code == 401


def test_last_admin_cannot_be_demoted(admin):
    assert (
        "only admin"
        in create_authenticated_client(admin).post(f"/users/{admin.pk}/", {"role": "lead", "is_active": "on"}).text
    )
    assert User.objects.get().is_admin


@pytest.mark.parametrize(
    "address", ["/users/", "/users/1/", "/audit-log/", "/system/", "/api/users/", "/api/audit-log/"]
)
def test_admin_pages_require_admin_role(address, lead, client):
    assert client.get(address).status_code in (302, 401)
    assert [create_authenticated_client(user).get(address).status_code for user in (lead, create_annotator("w"))] == [
        403,
        403,
    ]


def test_login_rate_limit_does_not_block_other_addresses(lead):
    assert [sign_in("Lead", "guess") for _ in range(11)] == [200] * 10 + [429]
    assert sign_in("lead") == 429
    assert sign_in("lead", address="192.0.2.2") == 302
    Attempt.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert sign_in("lead") == 302


def test_login_rate_limit_ignores_successful_attempts(lead):
    assert {sign_in("lead") for _ in range(15)} == {302}


def test_join_rate_limit_allows_300_workers_per_address():
    shared_address_request, other_address_request = (
        RequestFactory().post("/", REMOTE_ADDR=address) for address in ("192.0.2.1", "192.0.2.2")
    )
    for _ in range(300):
        rate_limits.check_join_rate_limit(shared_address_request)
    with pytest.raises(rate_limits.RateLimitExceeded, match="Try again in 60 minutes"):
        rate_limits.check_join_rate_limit(shared_address_request)
    rate_limits.check_join_rate_limit(other_address_request)


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "expected"),
    [
        (0, "192.0.2.1", "203.0.113.9", "192.0.2.1"),
        (1, "10.0.0.2", "203.0.113.9, 192.0.2.1", "192.0.2.1"),
        (2, "10.0.0.2", "203.0.113.9, 192.0.2.1, 10.0.0.1", "192.0.2.1"),
        (1, "192.0.2.1", "", "192.0.2.1"),
        (0, "2001:db8:1:2:3:4:5:6", "", "2001:db8:1:2::/64"),
        (0, "::ffff:192.0.2.1", "", "192.0.2.1"),
    ],
)
def test_client_address_uses_only_trusted_proxy_headers(settings, proxies, peer, forwarded, expected):
    settings.PROXIES = proxies
    assert (
        rate_limits.get_client_address(RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded))
        == expected
    )


def test_password_link_command_restores_admin_access(cli, admin):
    set_password(extract_link(cli("user", "password-link", "Admin").stdout))
    assert sign_in("admin", NEW_PASSWORD) == 302
