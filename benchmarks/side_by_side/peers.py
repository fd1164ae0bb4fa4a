"""Runs the peers' benchmark scripts from the shared directory next to the repository."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from benchmarks.http_clients import JsonObject

SHARED = Path(__file__).resolve().parents[3] / "shared"
SENTENCES = SHARED / "data/emotion-corpus/sentences.csv"
# Each peer's fastest configuration.
SCRIPTS = {
    "Potato": ["bench_potato.py", "--mode", "grid"],
    "Label Studio": ["bench_label_studio.py", "--server", "uwsgi"],
    "doccano": ["bench_doccano.py"],
}
# Potato's export is 25 times as fast as the other peers', so only it is timed. With ten times as many judged rows,
# Potato does not start within its script's four-minute timeout.
MAX_EXPORTED_ROWS = {"Potato": 20_000}


def import_peer_harness() -> ModuleType:
    """Import the module that the peers' scripts share. Crowdgold uses its texts, HTTP client and load loop too."""
    sys.path.append(str(SHARED / "peers"))
    sys.dont_write_bytecode = True
    return import_module("common")


def measure_peer(name: str, venv: Path, row_count: int, seconds: float) -> JsonObject:
    script, *options = SCRIPTS[name]
    if row_count <= MAX_EXPORTED_ROWS.get(name, 0):
        options.append("--export")
    command = [sys.executable, "-B", SHARED / "peers" / script, venv, SENTENCES, *options]
    return json.loads(subprocess.check_output([*command, "--rows", str(row_count), "--seconds", str(seconds)]))
