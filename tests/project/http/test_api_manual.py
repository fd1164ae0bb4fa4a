import csv
import os
import re
import subprocess
import sys

from django.core.management import call_command

from tests.helpers.environment import REPOSITORY_ROOT


def test_documented_api_script_runs_complete_study(server, cli, lead, tmp_path):
    [script] = re.findall(r"```python\n(.*?)```", (REPOSITORY_ROOT / "docs/lead/api.md").read_text(), re.DOTALL)
    token = cli("user", "token", lead.username).stdout.strip()
    env = os.environ | {"CROWDGOLD_URL": server.url, "CROWDGOLD_TOKEN": token, "NO_PROXY": "*", "no_proxy": "*"}
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)

    # Each of the three workers is paid for a quiz and for three HITs of four items.
    assert result.stdout == "12 of 12 agreed, kappa 1.0, cost 1.20\n", result.stderr
    with (tmp_path / "feelings.csv").open(newline="") as file:
        labels = {row["text"]: row["label"] for row in csv.DictReader(file)}
    assert (len(labels), labels["The walk frightened me."]) == (12, "fear")
    assert cli("verify", tmp_path / "release.zip").stdout.startswith("feelings: 12 sentences by the rule acc2")


def test_openapi_schema_validates_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "openapi.yaml")
    assert "/api/projects/{project_id}/releases/" in (tmp_path / "openapi.yaml").read_text()
