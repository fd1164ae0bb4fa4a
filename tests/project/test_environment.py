import pytest

from crowdgold.runtime import environment
from crowdgold_core.exceptions import UserError

READERS = {
    "CROWDGOLD_PUBLIC_URL": environment.get_public_url,
    "CROWDGOLD_PROXIES": lambda: environment.get_proxy_count(default=1),
    "CROWDGOLD_MAIL_URL": lambda: environment.get_mail_settings()["EMAIL_HOST_PASSWORD"],
    "REDIS_URL": environment.get_redis_url,
}


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("CROWDGOLD_PUBLIC_URL", " HTTPS://Label.Example.org/ ", "https://label.example.org"),
        ("CROWDGOLD_PUBLIC_URL", "http://[2001:db8::1]:8000", "http://[2001:db8::1]:8000"),
        ("CROWDGOLD_PROXIES", "", 1),
        ("CROWDGOLD_PROXIES", "0", 0),
        ("CROWDGOLD_MAIL_URL", "smtp://ada:p%2Fss@mail.example.org", "p/ss"),
        ("REDIS_URL", "rediss://:hunter2@redis.example.org/1", "rediss://:hunter2@redis.example.org/1"),
    ],
)
def test_environment_parses_valid_setting(monkeypatch, name, value, expected):
    monkeypatch.setenv(name, value)
    assert READERS[name]() == expected


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("CROWDGOLD_PUBLIC_URL", "https://label.example.org/study", "no path"),
        ("CROWDGOLD_PUBLIC_URL", "https://label.example.org?a=1", "no path"),
        ("CROWDGOLD_PUBLIC_URL", "https://label.example.org:port", "must look like"),
        ("CROWDGOLD_PROXIES", "yes", "CROWDGOLD_PROXIES"),
        ("CROWDGOLD_PROXIES", "-1", "CROWDGOLD_PROXIES"),
        ("CROWDGOLD_MAIL_URL", "mail.example.org", "CROWDGOLD_MAIL_URL"),
        ("CROWDGOLD_MAIL_URL", "smtp://ada:hunter2/@mail.example.org", "Percent-encode"),
        ("REDIS_URL", "redis.example.org:6379", "REDIS_URL"),
    ],
)
def test_environment_rejects_invalid_setting_without_leaking_password(monkeypatch, name, value, advice):
    monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=advice) as exception_info:
        READERS[name]()
    assert "hunter2" not in str(exception_info.value)
