import contextlib
import csv
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import GENRE, ID, ITEM, LABEL, REASON, SENTENCE_ID, TEXT, WORKER, read_table
from tests.helpers.environment import get_shared_path

CORPUS_COLUMNS = [ID.make_optional(), TEXT, GENRE.make_optional()]
GOLD_COLUMNS = [TEXT, LABEL, REASON.make_optional()]
JUDGMENT_COLUMNS = [ITEM, WORKER, LABEL]
ROWS = [["007", "Un café crème, a;b", "blog"], ["1234567890123456789", "NA", "news"], ["9", 'A "line"\nbreak', "blog"]]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")

    def table(content, roles=CORPUS_COLUMNS, name="data.csv", **options):
        path = directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, roles, **options)

    return table


@pytest.fixture(scope="module")
def read(table):
    return lambda *arguments, **options: [values for _, values, _ in table(*arguments, **options)]


def format_delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def build_workbook(*sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for cells in sheets:
        sheet = book.create_sheet()
        for cell_address, value in cells.items():
            sheet[cell_address] = value
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("ending", ["\r\n", "\n"])
def test_read_table_detects_encoding_delimiter_and_line_ending(read, encoding, delimiter, ending):
    text = format_delimited([["id", "text", "genre"], *ROWS], delimiter=delimiter, lineterminator=ending)
    assert read(text.encode(encoding)) == ROWS


@pytest.mark.parametrize(
    "top",
    [
        " ID , Text ,GENRE\n",
        "Sentence ID,Sentence,Domain,,\n",
        "sep=,\nid,text,genre\n",
        "My corpus\n\nid,text,genre\n",
        "My corpus,,\nExported,2024-01-05,\n,,\nid,text,genre\n,,\n\n",
        "id,text,genre\nid,text,genre\n",
        "\ufeffid,text,genre\n\ufeffid,text,genre\n",
    ],
)
def test_read_table_skips_preamble_and_header_variants(read, top):
    assert read(top + format_delimited(ROWS)) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Perché è così", "cp1252"),
        ("café", "cp1252"),
        ("It’s “fine” – really…", "cp1252"),
        ("Это был хороший день", "cp1251"),
        ("🚀🚀🚀 ¯\\_(ツ)_/¯ ™©® ÃÂ", "utf-8"),
        ("<meta charset=windows-1252> é", "utf-8"),
    ],
)
def test_read_table_detects_encoding_from_trailing_bytes(read, text, encoding):
    assert read(("text\n" + "plain words\n" * 20_000 + text).encode(encoding), [TEXT])[-1] == [text]


def test_read_table_rejects_invalid_utf8_with_line_number(read):
    with pytest.raises(UserError, match="line 302 is not valid utf-8"):
        read(("text\n" + "Un café crème\n" * 300).encode() + "cut short…".encode()[:-1], [TEXT])


def test_read_table_uses_explicit_encoding(read):
    assert read("text\nŁódź\n".encode("cp1250"), [TEXT], encoding="windows-1250") == [["Łódź"]]
    with pytest.raises(UserError, match="line 2 is not valid utf-8"):
        read("text\nŁódź\n".encode("cp1250"), encoding="utf8")
    for name in ("klingon", "hex", "a\0"):
        with pytest.raises(UserError, match="no encoding called"):
            read("text\na\n", encoding=name)


@pytest.mark.parametrize(
    "texts",
    [
        ['"Unpaired start', "plain", "more"],
        ['"Opens here', "plain", 'closes here"'],
        ['"Hello" she said', 'a 5" nail', '"'],
        ['"A whole quotation"', "plain, with a comma", '"Another, with a comma"'],
        ['"Yes", he said, "go"', '""', '"So "this" is it"'],
    ],
)
@pytest.mark.parametrize("header", ["id\ttext\tlabel\tgenre\n", ""])
def test_read_table_preserves_literal_quotes_in_tsv(read, texts, header):
    content = header + "".join(f"{n}\t{text}\tjoy\tblog\n" for n, text in enumerate(texts))
    assert read(content, name="data.txt") == [[str(n), text, "blog"] for n, text in enumerate(texts)]


def test_read_table_strips_field_quoting_in_tsv(read):
    assert read('"id"\t"text"\n1\t"One"\n2\t"Two"\n') == [["1", "One", ""], ["2", "Two", ""]]
    assert read('id\ttext\n1\t"One, two"\n2\tThree\n') == [["1", "One, two", ""], ["2", "Three", ""]]


def test_read_table_keeps_rows_after_unpaired_quote(read):
    assert read('id,text\n1,"Open\n2,Next\n3,"Last, quoted"\n', [TEXT]) == [['"Open'], ["Next"], ["Last, quoted"]]
    with pytest.raises(UserError, match=r"line 2: a quote"):
        read('id,text,genre\n1,"Open, never closed,blog\n2,Next,blog\n')


def test_read_table_handles_ragged_rows_and_empty_text(table):
    parsed_table = table("id,genre,text\n1,blog,Hello, you\n2,news\n3,,Fine,,\n")
    assert [values for _, values, _ in parsed_table] == [["1", "Hello, you", "blog"], ["3", "Fine", ""]]
    assert "line 3: left out for having no text" in parsed_table.notes[0]
    assert "line 2: had more cells" in parsed_table.notes[1]
    with pytest.raises(UserError, match="line 3 has 4 cells where the table has 3 columns"):
        list(table("id,text,genre\n1,Fine,blog\n2,Hello, you,blog\n"))


def test_read_table_reports_physical_line_number(table):
    parsed_table = table('text,label\n"two\nlines",joy\n\nthird,\n', GOLD_COLUMNS)
    with pytest.raises(UserError, match=r"data\.csv, line 5 has no label"):
        list(parsed_table)


def test_read_table_rejects_nul_with_row_number(read):
    rows = [f"{n},sentence{chr(0) * (n == 500)}\n" for n in range(1, 1001)]
    with pytest.raises(UserError, match=r"line 501 \(row 500 of the data\) holds a NUL"):
        read("id,text\n" + "".join(rows))


@pytest.mark.parametrize("name", ["prose.txt", "prose.csv"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Well, it rained.", "Sadly, we stayed in.", "Then, at last the sun came."],
        ["It cost 1,000 pounds", "We paid 2,500 more"],
        ["Good, very good", "Review, please", "Text, and more of it"],
        ["One; two", "Three; four"],
        ["Hello, world"],
        ["\tAn indented paragraph.", "\tAnd another."],
        ["Great", "Awful", "Fine", "Meh", "Comment", "Text"],
    ],
)
def test_read_table_reads_prose_as_single_column(read, name, lines):
    assert read("\n".join(lines), [TEXT], name=name) == [[line] for line in lines]


def test_read_table_skips_title_resembling_header(read):
    assert read("Sentences\ntext,score\nOne\ttab,1\nTwo,2\n", [TEXT]) == [["One\ttab"], ["Two"]]


def test_read_table_skips_markdown_code_fence(read):
    assert read("```csv\ntext,label\nFine,joy\n```\n", GOLD_COLUMNS) == [["Fine", "joy", ""]]


@pytest.mark.parametrize(
    "pasted",
    [
        '| id | text | genre |\n|---|---|---|\n| 007 | "Yes", a\\|b | blog |\n| 8 | - | |\n',
        '# Texts\r\n\r\n|id|text|genre|\r\n|--:|:--|:-:|\r\n|007|"Yes", a\\|b|blog|\r\n|8|-||\r\n',
        '```md\nid  | text | genre\n--- | ---- | ---\n007 | "Yes", a\\|b | blog\n8   | - |\n```\n',
        '+--+--+\n| id | text | genre |\n+--+--+\n| 007 | "Yes", a\\|b | blog |\n| 8 | - | |\n+--+--+\n',
        '| id | text | genre |\n| 007 | "Yes", a\\|b | blog |\n| 8 | - | |\n',
    ],
    ids=["Markdown", "titled", "fenced", "boxed", "no rule"],
)
@pytest.mark.parametrize("name", ["data.md", "data.txt", "data.csv"])
def test_read_table_parses_pipe_table(table, pasted, name):
    parsed_table = table(pasted, name=name)
    assert parsed_table.header == ["id", "text", "genre"]
    assert [values for _, values, _ in parsed_table] == [["007", '"Yes", a|b', "blog"], ["8", "-", ""]]
    assert all(values[0] in pasted.splitlines()[line - 1] for line, values, _ in parsed_table)


def test_read_table_preserves_markdown_table_in_cell(read):
    markdown_table = "| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 9
    assert read(format_delimited([["id", "text"], ["1", markdown_table], ["2", f"See\n{markdown_table}"]]), [TEXT]) == [
        [markdown_table],
        [f"See\n{markdown_table}"],
    ]
    assert read(format_delimited([["text"], [f"See\n{markdown_table}"]]), [TEXT]) == [[f"See\n{markdown_table}"]]


def test_read_table_skips_space_after_delimiter(read):
    assert read('id, text, genre\n1, "Yes, please", blog\n2, No, news\n', [TEXT]) == [["Yes, please"], ["No"]]


def test_read_table_keeps_initially_empty_column(read, table):
    assert read("1\tSome short text\tjoy\t\n" * 400 + "2\tThe last text\tjoy\tblog\n")[-1] == [
        "2",
        "The last text",
        "blog",
    ]
    *_, (_, values, cells) = table("id,text,\n" + "1,Text,\n" * 400 + "2,Last,a note\n")
    assert (values[1], cells[2]) == ("Last", "a note")


def test_read_table_preserves_commas_in_single_column(read):
    assert read('text\nHello, you\n"Quoted, too"\n', [TEXT]) == [["Hello, you"], ["Quoted, too"]]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("roles", "rows", "expected"),
    [
        (CORPUS_COLUMNS, [["1", ("I like"
        " it"), "joy", "review"], ["2", "Not so", "fear", "tweet"]], ["1", "I like it", "review"]),
        (CORPUS_COLUMNS, [["s1", "A fine film, too"], ["s2", "A dull one"]], ["s1", "A fine film, too", ""]),
        (GOLD_COLUMNS, [["What a lovely day", "joy"], ["I hate all this", "anger"]], ["What a lovely day", "joy", ""]),
        (GOLD_COLUMNS, [["joy", "What a lovely day"], ["anger", "I hate all this"]], ["What a lovely day", "joy", ""]),
        (GOLD_COLUMNS, [["What a day", "joy", "It is praised here"]], ["What a day", "joy", "It is praised here"]),
        (CORPUS_COLUMNS, [["1", "Haha.", "joy", "blog"], ["2", "Oh.", "fear", "blog"]], ["1", "Haha.", "blog"]),
        (JUDGMENT_COLUMNS, [["1", "ann", "joy"], ["1", "bo", "fear"]], ["1", "ann", "joy"]),
    ],
)  # fmt: skip
def test_read_table_infers_columns_without_header(table, delimiter, roles, rows, expected):
    parsed_table = table(format_delimited(rows, delimiter=delimiter), roles, name="data.txt")
    values = [values for _, values, _ in parsed_table]
    assert (values[0], len(values)) == (expected, len(rows))
    assert "there is no header; took column" in parsed_table.notes[0]


def test_read_table_detects_header_with_unknown_names(table):
    parsed_table = table("nr,frase\n1,Che bella giornata di sole\n2,Non mi piace per niente\n")
    assert [cells[0] for _, _, cells in parsed_table] == ["1", "2"]
    assert parsed_table.notes == ["data.csv: no column is called text; took column 2 as the text."]


def test_read_table_rejects_unknown_judgment_header(read):
    rows = "".join(f"{item},{worker},joy\n" for item in "abcd" for worker in ("ana", "bo", "cy"))
    assert len(read(rows, JUDGMENT_COLUMNS)) == 12
    with pytest.raises(UserError, match=r"columns are 'frase', 'giudice', 'voto'.*give it the header 'item'"):
        read("frase,giudice,voto\n" + rows, JUDGMENT_COLUMNS)


def test_read_table_requires_explicit_mapping_for_ambiguous_columns(read):
    ambiguous_csv = (
        "n,premise,hypothesis\n1,A man is asleep here,A man is awake now\n2,The dog runs far,The dog sits still\n"
    )
    with pytest.raises(UserError, match=r"cannot tell which column holds the text.*'premise', 'hypothesis'"):
        read(ambiguous_csv)
    with pytest.raises(UserError, match="cannot tell which column holds the text"):
        read(ambiguous_csv.replace("\n", ",blog\n"))
    assert read(ambiguous_csv, columns={"text": "HYPOTHESIS", "id": 1})[0] == ["1", "A man is awake now", ""]
    assert read(ambiguous_csv, columns={"text": "2"}, header=False)[0][1] == "premise"
    assert read("id,text\n1,a\n", columns={"id": "none"}) == [["", "a", ""]]
    with pytest.raises(UserError, match="no column '4' for the text"):
        read(ambiguous_csv, columns={"text": "4"})
    with pytest.raises(UserError, match="4 columns and no header"):
        read("1,2,3,4\n5,6,7,8\n", JUDGMENT_COLUMNS)


@pytest.mark.parametrize(
    ("original", "clean", "roles"),
    [("setences", "sentences", [ID, TEXT, LABEL, GENRE]), ("clauses", "clauses", [SENTENCE_ID, TEXT, LABEL, GENRE])],
)
def test_read_table_parses_published_corpus_like_its_csv(original, clean, roles):
    directory = get_shared_path("data/emotion-corpus")
    with (directory / f"{clean}.csv").open(newline="") as file:
        expected = [
            [row["sentence_id"], row["text"].split(), row["label"], row["genre"]] for row in csv.DictReader(file)
        ]
    parsed_table = read_table(directory / f"original/emotion_multigenre_corpus_{original}.txt", roles)
    assert [[key, text.split(), label, genre] for _, (key, text, label, genre), _ in parsed_table] == expected


def test_read_table_parses_jsonl_with_typed_values_and_late_key(table):
    records = [{"id": 1234567890123456789, "Text": "a", "tags": ["x"]}] * 400 + [
        {"Text": "b", "late": True, "id": None}
    ]
    parsed_table = table("\n".join(map(json.dumps, records)), name="data.jsonl")
    rows = list(parsed_table)
    assert rows[0][2] == ["1234567890123456789", "a", '["x"]']
    assert dict(zip(parsed_table.header, rows[-1][2], strict=True)) == {
        "id": "",
        "Text": "b",
        "tags": "",
        "late": "true",
    }


def test_read_table_skips_workbook_cover_sheet_title_and_margin(table):
    cells = {"B2": "Study", "B4": "ID", "C4": "Text", "B5": 7, "C5": "First", "B7": "007", "C7": 1.5}
    parsed_table = table(build_workbook({"A1": "Read me"}, cells), name="data.xlsx")
    assert [(line, values) for line, values, _ in parsed_table] == [(5, ["7", "First", ""]), (7, ["007", "1.5", ""])]
    assert parsed_table.taken == {"id": 1, "text": 2}


def rewrite_zip_member(content, member, transform):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source_archive,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as target_archive,
    ):
        for name in source_archive.namelist():
            target_archive.writestr(
                name, transform(source_archive.read(name)) if name == member else source_archive.read(name)
            )
    return buffer.getvalue()


def build_workbook_with_unaddressed_cells():
    row = b'<row r="1000000">' + b"<c><v>1</v></c>" * 400 + b"</row></sheetData>"
    return rewrite_zip_member(
        build_workbook({"A1": "text"}), "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b"</sheetData>", row)
    )


def build_workbook_with_large_shared_string():
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.add_worksheet().write_column(0, 0, ["long"] * 1000)
    return rewrite_zip_member(
        content.getvalue(), "xl/sharedStrings.xml", lambda xml: xml.replace(b"long", b"a" * 900_000)
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", lambda: "", "is empty"),
        ("a.csv", lambda: "text\n" + "a" * (limits.MAX_TEXT_LENGTH + 1), "line 2.*more than 1,000,000 characters"),
        ("a.txt", lambda: "a" * 5 * limits.MAX_TEXT_LENGTH, "line 1 is too long"),
        ("a.csv", lambda: "text" + ",c" * 600 + "\na", "more than 500 columns"),
        ("a.csv", lambda: "id,text\n1,a".encode("utf-16-le"), "NUL.*UTF-16"),
        ("a.jsonl", lambda: '{"text": "a"}\n{"text": "b"\n', "line 2"),
        ("a.jsonl", lambda: '{"text": "\\ud800"}', "line 1"),
        ("a.jsonl", lambda: '{"text": "a\\u0000"}', "NUL"),
        ("a.jsonl", lambda: '{"text": "a", "b": ' + "[" * 40 + "]" * 40 + "}", "nested more than 32"),
        ("a.jsonl", lambda: '{"text": ' + "[" * 100_000, "nested more than 32"),
        ("a.json", lambda: '{"data": [{"text": "a"}]}', "one JSON object"),
        ("a.json", lambda: '{\n  "text": {\n    "0": "a"\n  }\n}', "one JSON object"),
        ("a.xls", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old or password-protected"),
        ("a.xlsx", lambda: build_workbook({"A1": "text"})[:900], "damaged"),
        ("a.xlsx", lambda: build_workbook({"A1": "text", "XFD1048576": "far"}), "beyond column 500"),
        ("a.xlsx", lambda: build_workbook({"A1": "text", "GZ1048576": "far"}), "unpacks to too much"),
        (
            "a.xlsx",
            lambda: rewrite_zip_member(build_workbook({"A1": "text"}), "xl/styles.xml", lambda _: bytes(90 * 2**20)),
            "too much",
        ),
        ("a.xlsx", build_workbook_with_unaddressed_cells, "unpacks to too much"),
        ("a.xlsx", build_workbook_with_large_shared_string, "unpacks to too much"),
        ("a.parquet", lambda: b"PAR1\x15 and no more", "damaged Parquet"),
    ],
)
def test_read_table_rejects_invalid_file(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(content(), name=name)


def test_read_table_enforces_row_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    assert len(read("text\na\nb\nc\n")) == 3
    with pytest.raises(UserError, match="more than 3 rows"):
        read("text\na\nb\nc\nd\n")


TABLE_FRAGMENTS = st.sampled_from(
    [*",;\t|\"'\n\r =1é\0{}[]:", "text", "id", "label", "a b c", "sep=", '""', "1_2", "\ufeff"]
)


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(
    st.lists(TABLE_FRAGMENTS, max_size=40).map("".join).map(str.encode) | st.binary(max_size=40),
    st.sampled_from([CORPUS_COLUMNS, GOLD_COLUMNS, JUDGMENT_COLUMNS, [SENTENCE_ID, TEXT], []]),
    st.sampled_from(["a.csv", "a.txt", "a.jsonl"]),
    st.sampled_from([None, True, False]),
    st.sampled_from([{}, {"text": "2"}, {"text": "id"}]),
)
def test_read_table_returns_complete_rows_or_rejects_arbitrary_bytes(table, content, roles, name, header, columns):
    with contextlib.suppress(UserError):
        parsed_table = table(content, roles, name=name, header=header, columns=columns)
        for _, values, cells in parsed_table:
            assert (len(values), len(cells)) == (len(roles), len(parsed_table.header))


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.text(",;\t|\"'\n ab", min_size=1, max_size=8).filter(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_read_table_parses_csv_module_output(read, texts, delimiter, quoting):
    rows = [[str(n), f"x{text}", "blog"] for n, text in enumerate(texts)]
    assert read(format_delimited([["id", "text", "genre"], *rows], delimiter=delimiter, quoting=quoting)) == rows
