import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.schema_mapping import map_tags_to_answer
from crowdgold_core.formats.mae.definitions import read_definition
from crowdgold_core.formats.mae.reader import read_mae
from crowdgold_core.formats.mae.writer import MaeWriter
from crowdgold_core.formats.scheme_files import read_scheme
from crowdgold_core.schemes.answers import Mark, build_label_answer
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.scheme import LinkEnd
from crowdgold_core.schemes.validation import validate_answer
from tests.factories.span_answers import SENTIML, TEXT, build_answer
from tests.helpers.environment import get_shared_path
from tests.helpers.standoff import infer_scheme_and_answers, parse_mae_content

FUZZ_SETTINGS = settings(derandomize=True, max_examples=120, deadline=None, suppress_health_check=list(HealthCheck))
SAMPLE_DIRECTORIES = ["mae-iaa-5-annotators", "mae-samples-2x", "qualia-0.9.6-crlf", "restaurant-opinions"]
SAMPLE_DIRECTORIES += ["socceval-3-annotators", "spaceeval-gold"]
DEFINITION = """<!ENTITY name “Opinions”>
<!-- <!ELEMENT OLD EMPTY > -->
  <!ELEMENT TOPIC (#PCDATA)> <!-- indented, and beside a comment -->
<!ATTLIST TOPIC id ID prefix="tp" #REQUIRED >
<!ATTLIST TOPIC spans #IMPLIED >
<!ATTLIST TOPIC kind (person|public
    body|<other>) #REQUIRED "public body" >
<!ATTLIST TOPIC only ( one ) "two" >
<!ATTLIST NOBODY x CDATA >
<!ELEMENT COMPARES EMPTY >
<!ATTLIST COMPARES arg1 IDREF prefix="worse" #REQUIRED >
<!ATTLIST COMPARES arg0 IDREF prefix="better" #REQUIRED >
<!ATTLIST COMPARES arg2 IDREF >
<!ATTLIST COMPARES cueID IDREF #IMPLIED >
<!ATTLIST COMPARES fromID IDREF #REQUIRED >
"""


def write_mae_file(directory, tags, text="A fair deal helps.", name="text.xml"):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f'<?xml version="1.0"?>\n<Opinions>\n<TEXT><![CDATA[{text}]]></TEXT>\n<TAGS>\n{tags}\n</TAGS>\n</Opinions>'
    path.write_bytes(source.encode())
    return path


def test_read_definition_accepts_all_syntax_variants(tmp_path):
    (path := tmp_path / "task.dtd").write_text(DEFINITION, encoding="utf-8")
    scheme = read_definition(path, notes := [])
    topic, compares = scheme.layers
    assert (scheme.name, topic.kind, topic.id_prefix, topic.anchorless) == ("Opinions", "span", "tp", True)
    kind, only = topic.attributes
    assert (kind.names, kind.default, kind.required) == (("person", "public body", "<other>"), "public body", True)
    assert (only.names, only.default, only.required) == (("one",), None, False)
    assert compares.ends == (LinkEnd("better"), LinkEnd("worse"), LinkEnd("arg2", required=False))
    assert [(attribute.name, attribute.reference) for attribute in compares.attributes] == [("cueID", True)]
    assert [note.split(":")[0] for note in notes] == ["task.dtd, line 8", "task.dtd, line 9"]


def test_mae_round_trips_real_task_definitions(tmp_path):
    paths = sorted(get_shared_path("data/mae").rglob("*.dtd"))
    assert len(paths) == 11
    for path in paths:
        scheme = read_scheme(path)
        assert len(scheme.layers) == len(re.findall("^<!ELEMENT", path.read_text(encoding="utf-8"), re.M))
        (copy := tmp_path / "copy.dtd").write_text(MaeWriter(scheme).format_definition(), encoding="utf-8")
        for before, after in zip(scheme.layers, read_scheme(copy).layers, strict=True):
            for field in ("name", "kind", "attributes", "ends", "anchorless"):
                assert getattr(after, field) == getattr(before, field), (path.name, before.name)


@pytest.mark.parametrize("with_definition", [True, False])
@pytest.mark.parametrize("directory", SAMPLE_DIRECTORIES)
def test_mae_round_trips_real_files(directory, with_definition):
    directory = get_shared_path(f"data/mae/{directory}")
    parsed_files = read_mae([directory])
    parsed_files.declared = parsed_files.declared if with_definition else None
    scheme, answers = infer_scheme_and_answers(parsed_files)
    assert len(answers) == len(list(directory.glob("*.xml")))
    for document, marks in zip(parsed_files.works, answers, strict=True):
        original = (directory / document.place).read_bytes()
        for dialect in ("2", "0.9") if b" start=" in original else ("2",):
            written = MaeWriter(scheme, dialect).format_annotation(document.text, marks).encode()
            assert parse_mae_content(written) == parse_mae_content(original), document.place


def test_read_mae_keeps_offsets_and_reports_mismatched_quote():
    notes = [
        note
        for directory in SAMPLE_DIRECTORIES
        for note in read_mae([get_shared_path(f"data/mae/{directory}")]).notes
        if "says" in note
    ]
    assert len(notes) == 3
    assert "says 'house', but its offsets, which are kept, cover 'house r'" in notes[0]


@pytest.mark.parametrize(("name", "line"), [("space-in-attribute-name.xml", 94), ("unescaped-quotes.xml", r"\d+")])
def test_read_mae_rejects_malformed_file_with_name_and_line(name, line):
    with pytest.raises(UserError, match=f"^{name}, line {line}, "):
        read_mae([get_shared_path(f"data/mae/socceval-malformed/{name}")])


def test_mae_offsets_count_utf16_units_of_parsed_text(tmp_path):
    path = write_mae_file(tmp_path, '<CUE id="C0" start="7" end="11" text="moon" />', "\r\ngo 🚀 moon")
    parsed_files = read_mae([path])
    scheme, (marks,) = infer_scheme_and_answers(parsed_files)
    assert (parsed_files.works[0].text, marks[0].ranges) == ("\ngo 🚀 moon", ((6, 10),))
    assert 'spans="7~11"' in MaeWriter(scheme).format_annotation("\r\ngo 🚀 moon", (Mark("CUE", ranges=((7, 11),)),))


@pytest.mark.parametrize("subset", ['<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">', '<!ENTITY b SYSTEM "secret.txt">'])
def test_read_mae_rejects_xml_entities(tmp_path, subset):
    (tmp_path / "secret.txt").write_text("secret")
    (path := tmp_path / "x.xml").write_text(f"\n<!DOCTYPE T [{subset}]>\n<T><TEXT>&b;</TEXT></T>")
    with pytest.raises(UserError, match=r"x\.xml, line 2: .* never expanded or fetched"):
        read_mae([path])


@pytest.mark.parametrize("position", ['spans="5~99"', 'spans="9~5"', 'spans="five"', 'start="-3" end="2"'])
def test_read_mae_rejects_invalid_offsets_with_line_number(tmp_path, position):
    with pytest.raises(UserError, match=r"text\.xml, line 5: "):
        read_mae([write_mae_file(tmp_path, f'<CUE id="C0" {position} />')])


def test_mae_preserves_irregular_links(tmp_path):
    tags = """<ABOUT id="A0" fromID="C0" fromText="fair" toID="gone9" toText="deal" />
    <ABOUT id="A1" fromID="A0" fromText="" toID="C0" toText="fair" /><ABOUT id="A2" fromID="" toID="" />
    <CUE id="C0" spans="2~6" text="fair" playerID="7" ID="8" /><CUE id="C0" spans="0~1,7~11" text="A ... deal" />"""
    parsed_files = read_mae([path := write_mae_file(tmp_path, tags)])
    scheme, (marks,) = infer_scheme_and_answers(parsed_files)
    assert parse_mae_content(
        MaeWriter(scheme).format_annotation(parsed_files.works[0].text, marks).encode()
    ) == parse_mae_content(path.read_bytes())
    assert "used twice" in parsed_files.notes[1] and "gone9" in parsed_files.notes[2]
    with pytest.raises(UserError, match="cannot hold the discontinuous span"):
        MaeWriter(scheme, "0.9").format_annotation(parsed_files.works[0].text, marks)


def test_read_mae_maps_sentiml_name_variants_to_preset(tmp_path):
    tags = """<APPRAISALGROUP id="A0" fromID="M0" fromText="generous" toID="T0" toText="offer" Orientation="Positive" />
    <MODIFIER id="M0" start="2" end="10" attitude="Appreciation" orientation="positive" />
    <TARGET id="T0" start="11" end="16" text="offer" type="thing" />"""
    scheme, (marks,) = infer_scheme_and_answers(read_mae([write_mae_file(tmp_path, tags, TEXT)], SENTIML), SENTIML)
    assert scheme == SENTIML
    assert validate_answer(SENTIML, marks, TEXT) == build_answer(("offer", "generous"))


def test_mae_writer_writes_labels_as_tags_without_offsets(tmp_path):
    scheme = load_scheme("ekman6")
    (path := tmp_path / "x.xml").write_text(
        MaeWriter(scheme).format_annotation("Yes!", build_label_answer(scheme, "fear"))
    )
    assert map_tags_to_answer(scheme, read_mae([path], scheme).works[0]) == build_label_answer(scheme, "fear")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a_ana": 1, "a_omar": 1, "b_ana": 2, "b_goldstandard": 2}, "a:ana a:omar b:ana b:goldstandard"),
        ({"r/ana/a": 1, "r/ana/b": 2, "r/omar/a": 1}, "a:ana b:ana a:omar"),
        ({"ana": 1, "omar": 1}, "text-1:ana text-1:omar"),
        ({"d_1": 1, "d_2": 2, "d_3": 3, "d_4": 4, "d_5": 1}, " ".join(f"d_{n}:annotator" for n in range(1, 6))),
        ({"news/a": 1, "blogs/a": 2}, "a:annotator a:annotator"),
    ],
)
def test_read_mae_infers_annotators_from_paths(tmp_path, files, expected):
    for name, text in files.items():
        write_mae_file(tmp_path, "", f"Text {text}", f"{name}.xml")
    assert " ".join(f"{document.document}:{document.annotator}" for document in read_mae([tmp_path]).works) == expected


@FUZZ_SETTINGS
@given(st.text('ab 🚀\r\n<&"]>\x0b', max_size=12), st.sampled_from(["2", "0.9"]))
def test_mae_writer_preserves_span_text(tmp_path, before, dialect):
    text = f"{before} generous {before} offer"
    path = tmp_path / "x.xml"
    path.write_bytes(
        MaeWriter(SENTIML, dialect).format_annotation(text, build_answer(("offer", "generous"), text=text)).encode()
    )
    (document,) = read_mae([path], SENTIML).works
    assert validate_answer(SENTIML, map_tags_to_answer(SENTIML, document), document.text) == build_answer(
        ("offer", "generous"), text=document.text
    )


def corrupt_source(source, fragments):
    """Return a Hypothesis strategy that replaces up to three slices of `source` with `fragments`."""
    edits = st.tuples(st.integers(0, len(source)), st.integers(0, 6), st.sampled_from(fragments))

    def apply_edits(selected_edits):
        result = source
        for index, deleted_length, fragment in selected_edits:
            result = result[:index] + fragment + result[index + deleted_length :]
        return result

    return st.lists(edits, min_size=1, max_size=3).map(apply_edits)


@FUZZ_SETTINGS
@given(corrupt_source(DEFINITION, ["", "(", ")", '"', "|", "<!", ">", "\n", "\0", " EMPTY ", "<!--"]))
def test_read_definition_parses_or_rejects_corrupt_file(tmp_path, source):
    (path := tmp_path / "x.dtd").write_text(source, encoding="utf-8")
    try:
        scheme = read_definition(path)
    except UserError as error:
        assert str(error).startswith("x.dtd")
    else:
        path.write_text(MaeWriter(scheme).format_definition(), encoding="utf-8")
        assert len(read_definition(path).layers) == len(scheme.layers)


@FUZZ_SETTINGS
@given(
    corrupt_source(
        MaeWriter(SENTIML).format_annotation(TEXT, build_answer(("offer", "generous"))),
        ["", "9", "-", "x", " ", "<", "~"],
    )
)
def test_read_mae_parses_or_rejects_corrupt_file(tmp_path, source):
    (path := tmp_path / "x.xml").write_text(source, encoding="utf-8")
    try:
        parsed_files = read_mae([path])
        scheme, (marks,) = infer_scheme_and_answers(parsed_files)
    except UserError as error:
        assert "\n" not in str(error)
    else:
        assert parse_mae_content(MaeWriter(scheme).format_annotation(parsed_files.works[0].text, marks).encode())[
            2
        ].total() == len(marks)
