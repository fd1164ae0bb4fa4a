"""Limits of the operating system that Granian has no option for."""

import logging
import resource
import socket
import time
from contextlib import suppress
from pathlib import Path

logger = logging.getLogger(__name__)

SEND_TIMEOUT_SECONDS = 60
# macOS reports an unlimited hard limit, but some versions refuse a soft limit above 10,240.
OPEN_FILE_LIMITS = (65_536, 10_240)
MIN_OPEN_FILE_LIMIT = 1_024
DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")


def raise_open_file_limit() -> None:
    """Raise the soft limit on open files, which each connection counts against, as far as the hard limit allows."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    for requested_limit in OPEN_FILE_LIMITS:
        new_limit = requested_limit if hard_limit == resource.RLIM_INFINITY else min(requested_limit, hard_limit)
        if soft_limit != resource.RLIM_INFINITY and soft_limit < new_limit:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (new_limit, hard_limit))
                soft_limit = new_limit
    if 0 <= soft_limit < MIN_OPEN_FILE_LIMIT:
        logger.warning(
            "The hard limit on open files is %s, so fewer clients than that can connect at once.", soft_limit
        )


def set_send_timeout() -> None:
    """Make Linux close a connection whose client has accepted no data for `SEND_TIMEOUT_SECONDS`.

    Connections inherit the option from the listening socket. Waits until Granian has opened that socket.
    """
    if not hasattr(socket, "TCP_USER_TIMEOUT") or not DESCRIPTOR_DIRECTORY.is_dir():
        return
    while not any(map(_set_send_timeout_if_listening, DESCRIPTOR_DIRECTORY.iterdir())):
        time.sleep(0.01)


def _set_send_timeout_if_listening(descriptor_path: Path) -> bool:
    """Granian does not expose its socket, so each open descriptor is tried."""
    with suppress(OSError):
        if descriptor_path.is_socket():
            with socket.fromfd(int(descriptor_path.name), socket.AF_INET, socket.SOCK_STREAM) as duplicate:
                if duplicate.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                    duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(SEND_TIMEOUT_SECONDS * 1000))
                    return True
    return False
