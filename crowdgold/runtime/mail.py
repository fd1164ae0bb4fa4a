"""Django's SMTP backend, which may skip STARTTLS only for a relay on this machine."""

import smtplib
from ipaddress import ip_address
from typing import Any

from django.core.mail.backends import smtp


class LocalRelaySMTP(smtplib.SMTP):
    def starttls(self, *args: Any, **kwargs: Any) -> Any:
        """On loopback, skip TLS if it is not offered, or on port 25, where a relay's certificate is self-signed."""
        assert self.sock
        address, port = self.sock.getpeername()[:2]
        self.ehlo_or_helo_if_needed()
        if ip_address(address).is_loopback and (port == smtplib.SMTP_PORT or not self.has_extn("starttls")):
            return None
        return super().starttls(*args, **kwargs)


class EmailBackend(smtp.EmailBackend):
    @property
    def connection_class(self) -> Any:
        return super().connection_class if self.use_ssl or self.username else LocalRelaySMTP
