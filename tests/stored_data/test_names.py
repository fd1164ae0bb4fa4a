"""Names that 0.1.1 stored in databases and files keep their spelling, wherever their code moves."""

import re

import msgspec
import pytest
from django.apps import apps

from classifier.model_file import ModelFileHeader
from corpus.services import staged_uploads
from corpus.services.import_report import CorpusImportReport
from crowdgold.backups import layout
from crowdgold.runtime.database_upgrade import get_shipped_migrations
from crowdgold_core.formats.releases import record
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from quality.services.gold.versions import GoldVersion
from tests.helpers.environment import REPOSITORY_ROOT
from tests.stored_data.samples import STUDY_BACKUP, read_backup_manifest, read_sample_json

STORED_NAMES = read_sample_json("names.json")
BACKUP_MANIFEST = read_backup_manifest(STUDY_BACKUP)
STORED_TYPES = {
    "answer": Answer,
    "scheme": Scheme,
    "backup manifest": layout.BackupManifest,
    "upload manifest": staged_uploads.StagedUploadManifest,
    "import report": CorpusImportReport,
    "gold version": GoldVersion,
    "model header": ModelFileHeader,
    "release manifest": record.ReleaseManifest,
    "release rules": record.ReleaseSettings,
    "release worker": record.ReleaseWorker,
    "release item": record.ReleaseItem,
}


def test_app_labels_and_migration_names_are_preserved():
    assert set(map(tuple, BACKUP_MANIFEST["migrations"])) <= get_shipped_migrations()


@pytest.mark.parametrize("package", ["", "crowdgold.apps."], ids=["as installed", "moved into a package"])
def test_holds_data_recognizes_every_table_of_user_data(package, settings, monkeypatch):
    for config in apps.get_app_configs():
        if config.name in settings.OWN_APPS:
            monkeypatch.setattr(config, "name", package + config.name)
    settings.OWN_APPS = [package + name for name in settings.OWN_APPS]

    assert {table for table in BACKUP_MANIFEST["tables"] if not layout.is_user_data_table(table)} == {
        *("accounts_attempt", "accounts_onetimelink", "django_content_type", "django_session"),
        *("auth_group", "auth_group_permissions", "auth_permission"),
    }


def list_fields(node, definitions, path=()):
    """Yield (path, is_required) for each field and each enumerated value below `node` of a JSON Schema."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    for value in node.get("enum", ()):
        yield (*path, f"={value}"), False
    for name, child in node.get("properties", {}).items():
        yield (*path, name), name in node.get("required", ())
        yield from list_fields(child, definitions, (*path, name))
    children = [node.get("items"), node.get("additionalProperties"), *node.get("anyOf", ())]
    for child in filter(None, [*children, *node.get("prefixItems", ())]):
        yield from list_fields(child, definitions, path)


@pytest.mark.parametrize("name", STORED_NAMES["schemas"])
def test_stored_structure_keeps_fields_and_adds_no_required_field(name):
    old_schema, new_schema = STORED_NAMES["schemas"][name], msgspec.json.schema(STORED_TYPES[name])
    old_fields = dict(list_fields(old_schema, old_schema["$defs"]))
    new_fields = dict(list_fields(new_schema, new_schema["$defs"]))

    assert old_fields
    assert old_fields.keys() <= new_fields.keys()
    newly_required = [path for path, is_required in new_fields.items() if is_required and not old_fields.get(path)]
    assert [path for path in newly_required if len(path) == 1 or path[:-1] in old_fields] == []


def test_audit_actions_keep_their_spelling():
    packages = [path.parent for path in REPOSITORY_ROOT.glob("*/__init__.py") if path.parent.name != "tests"]
    source = "".join(path.read_text() for package in packages for path in package.rglob("*.py"))

    assert set(STORED_NAMES["audit_actions"]) <= set(re.findall(r'"([a-z]+\.[a-z_-]+)"', source))
