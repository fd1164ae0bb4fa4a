"""The production settings, with a temporary data directory and database that threads and subprocesses can share."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

if "CROWDGOLD_TEST_ROOT" not in os.environ:
    os.environ["CROWDGOLD_TEST_ROOT"] = tempfile.mkdtemp(prefix="crowdgold_")
    atexit.register(shutil.rmtree, os.environ["CROWDGOLD_TEST_ROOT"], ignore_errors=True)
_root = Path(os.environ["CROWDGOLD_TEST_ROOT"])
_worker = os.environ.get("PYTEST_XDIST_WORKER", "main")
os.environ["CROWDGOLD_HOME"] = str(_root / _worker)
os.environ.pop("CROWDGOLD_PUBLIC_URL", None)
os.environ["CROWDGOLD_ENCODERS"] = "none"  # the default encoders take a gigabyte
os.environ["CROWDGOLD_CLASSIFIER_CACHE"] = str(_root / "cache")

from crowdgold.settings import *  # noqa: E402, F403
from crowdgold.settings import DATABASES  # noqa: E402

_database = DATABASES["default"]
_database["TEST"] = {"NAME": f"test_{_root.name}_{_worker}" if os.environ.get("DATABASE_URL") else _database["NAME"]}
# The production algorithm with fewer iterations, so that a server subprocess can verify the hashes.
PASSWORD_HASHERS = ["tests.helpers.hashers.FastPasswordHasher"]
