"""Opens the samples that Crowdgold 0.1.1 wrote. `tests/samples/0.1.1/make_samples.py` describes their contents."""

import gzip
import json
from zipfile import ZipFile

from tests.helpers.environment import REPOSITORY_ROOT
from tests.services import execute_admin_sql

SAMPLE_DIRECTORY = REPOSITORY_ROOT / "tests" / "samples" / "0.1.1"
STUDY_BACKUP = SAMPLE_DIRECTORY / "study-backup.zip"


def read_sample_json(name):
    return json.loads((SAMPLE_DIRECTORY / name).read_text())


def install_study_database(installation):
    """Install the study's 0.1.1 database and secret key into `installation`. The next command upgrades them."""
    with ZipFile(STUDY_BACKUP) as archive:
        archive.extract("secret-key", installation.home)
    if database_url := installation.env["DATABASE_URL"]:
        execute_admin_sql(
            database_url, gzip.decompress((SAMPLE_DIRECTORY / "study.postgresql.gz").read_bytes()).decode()
        )
        return
    database = gzip.decompress((SAMPLE_DIRECTORY / "study.sqlite3.gz").read_bytes())
    (installation.home / "crowdgold.sqlite3").write_bytes(database)


def restore_study_backup(installation):
    installation("restore", STUDY_BACKUP)


def read_backup_manifest(path):
    with ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


def read_backup_tables(path):
    """Return the rows of each table in the backup at `path`, as dictionaries keyed by column."""
    tables = {}
    with ZipFile(path) as archive:
        for name, table in read_backup_manifest(path)["tables"].items():
            lines = archive.read(f"tables/{name}.jsonl").splitlines()
            tables[name] = [dict(zip(table["columns"], json.loads(line), strict=True)) for line in lines]
    return tables
