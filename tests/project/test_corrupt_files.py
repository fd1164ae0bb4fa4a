"""A valid file with a few mutated bytes is read, or rejected with a one-line error. FUZZ_EXAMPLES=2000 runs longer."""

import io
import json
import os
import re
import zipfile
from pathlib import Path
from random import Random

import pytest

from annotation.services.gold.label_files import read_gold
from crowdgold.backups.validation import validate_backup
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.readers import read_imported_dataset
from crowdgold_core.formats.brat.writer import BratWriter
from crowdgold_core.formats.judgments import read_judgments
from crowdgold_core.formats.scheme_files import format_scheme_json, read_scheme
from crowdgold_core.formats.table_writers import write_parquet, write_xlsx
from crowdgold_core.formats.tables import TEXT as TEXT_ROLE
from crowdgold_core.formats.tables import read_table
from crowdgold_core.schemes.loading import resolve_scheme_path
from tests.factories.full_study import build_csv_upload
from tests.factories.projects import SCHEME
from tests.factories.span_answers import SENTIML, TEXT, build_marks

EXAMPLE_COUNT = int(os.environ.get("FUZZ_EXAMPLES", 100))
SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples"
MUTATION_TOKENS = [
    *(piece.encode() for piece in ["", "", "\0", "\n", "\r", "\t", " ", "é", "😀", "\\ud800", "\\u0000", "²"]),
    *(piece.encode() for piece in ["-1", "0", "nan", "1e999", "9" * 30, "null", "true", "[]", "{}", '""', "<ENTITY>"]),
    *(bytes([byte]) for byte in b"\"',;:|=[]{}_#\xff\xfe"),
]
CROWDFLOWER_REPORT = b"""\
_unit_id,_created_at,_golden,_missed,_started_at,_tainted,_trust,_worker_id,mood,mood_gold,mood_gold_reason,text
1,7/9/2014 21:09:49,true,true,7/9/2014 21:08:00,false,0.8,7,joy,"fear
anger",It says so,A text
1,7/9/2014 21:09:50,true,,7/9/2014 21:08:00,false,1,8,fear,"fear
anger",It says so,A text
2,7/9/2014 21:09:51,false,,7/9/2014 21:08:00,true,0.25,9,"joy
fear",,,Another
"""
VOTES_CSV = b"item,worker,label,text,trust\n1,a,joy,A text,0.9\n1,b,fear,A text,1\n2,a,joy|fear,Another,0.9\n"
SPAN_GOLD = build_csv_upload("", [["text", "marks"], [TEXT, json.dumps(build_marks(("offer", "generous")))]]).read()


def mutate_tokens(data, rng):
    """Replace or insert one to three tokens of `data`. Whole-word mutations often pass the first validation step."""
    parts = re.findall(rb"\w+|\W", data, re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(parts))
        parts[index : index + rng.choice([0, 1, 1, 1, 3])] = [rng.choice(rng.choice([MUTATION_TOKENS, parts]))]
    return b"".join(parts)


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(len(data))] = rng.choice([0, 255, rng.randrange(256)])
    return bytes(data)


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def mutate_zip_member(data, rng):
    """Return the ZIP file `data` with a valid structure and one mutated member."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([name for name in members if members[name]])
    return build_zip(members | {name: mutate_tokens(members[name], rng)})


def create_table_builder(write):
    def build_table(path):
        write(path, ["id", "text"], [(1, "A text"), (2, "Another")])
        return path.read_bytes()

    return build_table


def read_rows(path):
    return list(read_table(path, [TEXT_ROLE]))


def create_annotation_reader(format_name, scheme=None):
    return lambda path: read_imported_dataset([path], format_name, scheme)


def read_sample_backup(path):
    return min(SAMPLES_DIRECTORY.glob("backup-*.zip")).read_bytes()


BRAT_ZIP = build_zip({"ann/a.txt": b"A text", "ann/a.ann": b"T1\tThing 2 6\ttext\n"})
READER_CASES = {
    "scheme as TOML": ("a.toml", resolve_scheme_path("sentiml").read_bytes(), mutate_tokens, read_scheme),
    "scheme as JSON": ("a.json", format_scheme_json(SENTIML).encode(), mutate_tokens, read_scheme),
    "table of labels": (
        "a.csv",
        b"label,definition,key\njoy,Being glad,j\nfear,Being afraid,f\n",
        mutate_tokens,
        read_scheme,
    ),
    "brat configuration": ("a.conf", BratWriter(SENTIML).format_configuration().encode(), mutate_tokens, read_scheme),
    "judgments": ("a.csv", VOTES_CSV, mutate_tokens, read_judgments),
    "judgments in a report": ("a.csv", CROWDFLOWER_REPORT, mutate_tokens, read_judgments),
    "annotations in a table": ("a.csv", VOTES_CSV, mutate_tokens, create_annotation_reader("table")),
    "annotations in a report": ("a.csv", CROWDFLOWER_REPORT, mutate_tokens, create_annotation_reader("crowdflower")),
    "gold in a report": ("a.csv", CROWDFLOWER_REPORT, mutate_tokens, lambda path: read_gold(path, SCHEME)),
    "gold of spans": ("a.csv", SPAN_GOLD, mutate_tokens, lambda path: read_gold(path, SENTIML)),
    "zip of annotations": ("a.zip", BRAT_ZIP, mutate_bytes, create_annotation_reader("brat")),
    "workbook": ("a.xlsx", create_table_builder(write_xlsx), mutate_bytes, read_rows),
    "inside a workbook": ("a.xlsx", create_table_builder(write_xlsx), mutate_zip_member, read_rows),
    "parquet": ("a.parquet", create_table_builder(write_parquet), mutate_bytes, read_rows),
    "backup": ("a.zip", read_sample_backup, mutate_bytes, validate_backup),
    "inside a backup": ("a.zip", read_sample_backup, mutate_zip_member, validate_backup),
}


@pytest.mark.parametrize(("name", "good", "damage", "read"), READER_CASES.values(), ids=READER_CASES)
def test_reader_accepts_or_cleanly_rejects_corrupt_file(tmp_path, name, good, damage, read):
    path, rejected_count = tmp_path / name, 0
    good = good(path) if callable(good) else good
    path.write_bytes(good)
    read(path)
    for seed in range(EXAMPLE_COUNT):
        path.write_bytes(damage(good, Random(seed)))
        try:
            read(path)
        except UserError as error:
            assert str(error).strip() and "\n" not in str(error), (seed, str(error))
            rejected_count += 1
    assert rejected_count
