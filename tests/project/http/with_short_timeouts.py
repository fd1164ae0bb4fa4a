"""The real command, with timeouts of TEST_TIMEOUT_SECONDS and size limits of a few MiB."""

import os

from crowdgold.cli import main
from crowdgold.http import bodies, server, sockets
from crowdgold_core import limits

TIMEOUT_SECONDS = int(os.environ["TEST_TIMEOUT_SECONDS"])
bodies.READ_TIMEOUT_SECONDS = sockets.SEND_TIMEOUT_SECONDS = server.HEADER_TIMEOUT_SECONDS = TIMEOUT_SECONDS
bodies.MAX_SPOOLED_BYTES = 20 * 2**20
limits.MAX_UPLOAD_BYTES = 24 * 2**20

if __name__ == "__main__":
    main()
