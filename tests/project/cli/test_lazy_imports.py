"""A command imports only the packages that it uses."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from crowdgold.cli import main

HEAVY_PACKAGES = {
    "django",
    "celery",
    "numpy",
    "scipy",
    "sklearn",
    "spacy",
    "torch",
    "transformers",
    "pyarrow",
    "openpyxl",
}
PRINT_MODULES_SCRIPT = """
import atexit, sys
from crowdgold.cli import main
atexit.register(lambda: print(*sys.modules))
main()
"""


@pytest.mark.parametrize(
    ("command", "used"),
    [
        ("--help", set()),
        ("project create --help", set()),
        ("agreement votes.csv", {"numpy", "scipy"}),
        ("aggregate votes.csv", {"numpy", "scipy"}),
    ],
)
def test_command_imports_only_required_packages(tmp_path, command, used):
    votes = [f"{item},{worker},{'ab'[item % 2]}\n" for item in range(6) for worker in "xyz"]
    (tmp_path / "votes.csv").write_text("item,worker,label\n" + "".join(votes))
    result = subprocess.run(
        [sys.executable, "-c", PRINT_MODULES_SCRIPT, *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    imported_modules = set(result.stdout.splitlines()[-1].split())
    assert "click" in imported_modules and imported_modules & HEAVY_PACKAGES <= used


def test_help_truncates_no_command_summary():
    command_list = CliRunner().invoke(main, ["--help"], terminal_width=80).stdout.partition("Commands:")[2]
    assert "verify" in command_list and "..." not in command_list
