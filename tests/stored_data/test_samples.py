"""Tests that the current version opens the databases and backups of every earlier version."""

import gzip
import json

import pytest

from tests.samples.make_study import SAMPLES_DIRECTORY, TRUTH


def parametrize_samples(pattern):
    return pytest.mark.parametrize(
        "sample", sorted(SAMPLES_DIRECTORY.glob(pattern)) or [SAMPLES_DIRECTORY / pattern], ids=lambda path: path.name
    )


def assert_sample_intact(crowdgold, output_path):
    crowdgold("check")
    crowdgold("export", "sample", "--format", "jsonl", "--out", output_path)
    assert {row["text"]: row["label"] for row in map(json.loads, output_path.read_text().splitlines())} == TRUTH


@parametrize_samples("backup-*.zip")
def test_sample_backup_restores(sample, new_installation, tmp_path):
    crowdgold = new_installation()
    crowdgold("restore", sample)
    assert_sample_intact(crowdgold, tmp_path / "gold.jsonl")


@pytest.mark.sqlite
@parametrize_samples("database-*.sqlite3.gz")
def test_sample_database_opens(sample, new_installation, tmp_path):
    crowdgold = new_installation()
    crowdgold.home.mkdir()
    (crowdgold.home / "crowdgold.sqlite3").write_bytes(gzip.decompress(sample.read_bytes()))
    assert_sample_intact(crowdgold, tmp_path / "gold.jsonl")
