import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats import table_writers
from crowdgold_core.formats.table_writers import stream_csv, write_csv, write_jsonl, write_parquet, write_xlsx
from crowdgold_core.formats.tables import ID, TEXT, read_table

WRITERS = {"csv": write_csv, "xlsx": write_xlsx, "jsonl": write_jsonl, "parquet": write_parquet}
EDGE_CASE_TEXTS = [
    *(
        "@name",
        "=1+1",
        "'=x",
        "''=x",
        "'tis",
        "-5+3",
        "+39 06",
        " =A1",
        "\tTab",
        "\rCR",
        "a\rb",
        "a\r\nb",
        "a\nb",
        "NA",
    ),
    *(
        "007",
        "1234567890123456789",
        'a,b;"c"',
        "  spaces  ",
        "🚀 é",
        "_x000D_",
        "<r>&</r>",
        "{=A1}",
        "a\x0b\x85\u2028b",
    ),
    *("http://example.org", "_x005F_x0041_", "\x1b[0m", "1e5", "TRUE"),
]


def read_rows(path):
    return [values for _, values, _ in read_table(path, [ID, TEXT])]


@pytest.mark.parametrize("kind", WRITERS)
def test_writers_round_trip_edge_case_texts(tmp_path, kind):
    rows = [[str(10**18 + n), text] for n, text in enumerate(EDGE_CASE_TEXTS)]
    assert WRITERS[kind](tmp_path / f"out.{kind}", ["id", "text"], iter(rows)) == len(rows)
    assert read_rows(tmp_path / f"out.{kind}") == rows


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.text("'=-@+\t\r\n \",;_x0Aé5") | st.text(st.characters(codec="utf-8", min_codepoint=1)), max_size=5),
    st.sampled_from(["csv", "csv", "xlsx", "jsonl"]),
)
def test_writers_round_trip_arbitrary_text(tmp_path_factory, texts, kind):
    path = tmp_path_factory.getbasetemp() / f"any.{kind}"
    rows = [["first", "one"]] + [[str(n), text] for n, text in enumerate(texts) if text.strip()]
    WRITERS[kind](path, ["id", "text"], rows)
    assert read_rows(path) == rows


def test_stream_csv_escapes_formulas_but_not_numbers():
    stream = io.StringIO(newline="")
    stream_csv(stream, ["=head", "n", "flag", "votes"], [[text, -0.5, True, {"joy": 2}] for text in EDGE_CASE_TEXTS])
    rows = list(csv.reader(io.StringIO(stream.getvalue(), newline="")))
    assert len(rows) == len(EDGE_CASE_TEXTS) + 1
    assert not [row for row in rows if row[0][0] in "\t\r" or row[0].lstrip()[0] in "=+-@"]
    assert rows[1] == ["'@name", "-0.5", "true", '{"joy":2}']


def test_write_csv_preserves_signed_number_label(tmp_path):
    rows = [["-1", "+1"], ["'-1", "=A1"]]
    write_csv(tmp_path / "out.csv", ["id", "text"], rows)
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "-1,+1"
    assert read_rows(tmp_path / "out.csv") == rows


def test_write_xlsx_writes_only_strings_and_numbers(tmp_path):
    import openpyxl

    write_xlsx(tmp_path / "out.xlsx", ["text", "n", "id"], [[text, 0.5, 10**18 + 1] for text in EDGE_CASE_TEXTS])
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2))
    assert {tuple(cell.data_type for cell in row) for row in rows} == {("s", "n", "s")}
    assert [cell.value for cell in rows[1]] == ["=1+1", 0.5, "1000000000000000001"]


@pytest.mark.parametrize(
    "content",
    ["id,text\n1,'=x\n", 'id,text\n1,"\'=x"\n2,@name\n', "id\ttext\n1\t'=x\n", '{"id": 1, "text": "\'=x"}\n'],
)
def test_read_table_preserves_apostrophes_in_external_file(tmp_path, content):
    (tmp_path / "theirs.csv").write_text(content)
    assert read_rows(tmp_path / "theirs.csv")[0] == ["1", "'=x"]


def test_write_xlsx_rejects_data_it_would_truncate(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="text of row 2 is longer than the 32,767"):
        write_xlsx(tmp_path / "out.xlsx", ["text"], [["a" * 32_767], ["🚀" * 16_384]])
    monkeypatch.setattr(table_writers, "XLSX_MAX_ROWS", 3)
    with pytest.raises(UserError, match="2 rows at most"):
        write_xlsx(tmp_path / "out.xlsx", ["text"], [["a"]] * 3)
    assert not list(tmp_path.iterdir())


def test_write_parquet_preserves_nesting_and_promotes_types(tmp_path, monkeypatch):
    import pyarrow.parquet as pq

    monkeypatch.setattr(table_writers, "PARQUET_BATCH_SIZE", 1)
    columns = ["ranges", "votes", "confidence", "mixed", "nothing"]
    rows = [[None, {"joy": 2}, 1, "a", None], [[[0, 4]], {"fear": 1}, 0.5, ["b"], None]]
    write_parquet(tmp_path / "out.parquet", columns, rows)
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "ranges": [None, [[0, 4]]],
        "votes": [{"joy": 2, "fear": None}, {"joy": None, "fear": 1}],
        "confidence": [1.0, 0.5],
        "mixed": ["a", '["b"]'],
        "nothing": [None, None],
    }
    write_jsonl(tmp_path / "out.jsonl", columns, rows)
    assert [list(json.loads(line).values()) for line in (tmp_path / "out.jsonl").read_text().splitlines()] == rows
