import pytest
from hypothesis import given

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.schema_mapping import map_tags_to_answer
from crowdgold_core.formats.brat.reader import read_brat
from crowdgold_core.formats.brat.writer import BratWriter
from crowdgold_core.formats.mae.reader import read_mae
from crowdgold_core.formats.scheme_files import read_scheme
from crowdgold_core.schemes.scheme import LinkEnd
from tests.core.formats.test_mae import FUZZ_SETTINGS, SAMPLE_DIRECTORIES, corrupt_source
from tests.factories.span_answers import SENTIML, TEXT, build_answer
from tests.helpers.environment import get_shared_path
from tests.helpers.standoff import infer_scheme_and_answers, parse_brat_content

DOCUMENT_TEXT = "Ana and Bo wed in Rome.\r\nThey tore the plan apart, Cy says.\r\n"
ANNOTATIONS = """E2\tSay:T7 Theme:E1 Speaker:T6
T1\tPerson 0 3\tAna
T2\tPerson 8 10\tBo
T3\tMarry 11 14\twed
T4\tPlace 18 22\tRome
T5\tAct 30 34;44 49\ttore apart
T6\tPerson 51 53\tCy
T7\tSay 54 58\tsays
E1\tMarry:T3 Spouse:T1 Spouse2:T2 Place:T4
E3\tMarry:T3
R1\tLives_in Arg1:T1 Arg2:T4\t
R2\tDoubts Who:T6 What:E1
*\tEquiv T1 T2 T6
A1\tNegation E1
A2\tGender T1 female
A3\tSure R1 high
N1\tReference T4 Geo:3169070\tRome, Italy
N2\tReference T4 Wiki:25458\tRoma
#1\tAnnotatorNotes T5\tphrasal verb
#2\tAnnotatorNotes T5\ta second note
"""


def write_and_read_brat(directory, annotations=ANNOTATIONS, text=DOCUMENT_TEXT):
    (directory / "story.txt").write_bytes(text.encode())
    (directory / "story.ann").write_bytes(annotations.encode())
    return read_brat([directory])


@pytest.mark.parametrize("with_configuration", [True, False])
def test_brat_round_trips_real_files(with_configuration):
    directory = get_shared_path("data/brat")
    parsed_files = read_brat([directory])
    parsed_files.declared = parsed_files.declared if with_configuration else None
    scheme, answers = infer_scheme_and_answers(parsed_files)
    assert len(answers) == 3
    for document, marks in zip(parsed_files.works, answers, strict=True):
        assert document.text.encode() == (directory / document.place).with_suffix(".txt").read_bytes()
        written = BratWriter(scheme).format_annotation(document.text, marks)
        assert parse_brat_content(written) == parse_brat_content(
            (directory / document.place).read_text(encoding="utf-8")
        )


def test_brat_configuration_round_trips_typed_and_repeated_arguments(tmp_path):
    scheme = read_scheme(get_shared_path("data/brat/annotation.conf"))
    assert scheme.layer["Marry event"].ends == (
        LinkEnd("trigger", ("Marry",)),
        LinkEnd("Person-Arg", ("Person",)),
        LinkEnd("Person-Arg2", ("Person",)),
        LinkEnd("Place-Arg", ("GPE",), required=False),
    )
    assert scheme.layer["Die event"].ends[2].layers == ("Person", "Organization", "GPE")
    assert scheme.layer["Person"].attribute["Mention"].names == ("Name", "Nominal", "Other")
    assert scheme.layer["Alias"].undirected and "Life" not in scheme.layer
    (copy := tmp_path / "annotation.conf").write_text(BratWriter(scheme).format_configuration())
    assert read_scheme(copy) == scheme


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_brat_round_trips_every_line_type_without_configuration(tmp_path, line_end):
    parsed_files = write_and_read_brat(tmp_path, ANNOTATIONS.replace("\n", line_end))
    scheme, (marks,) = infer_scheme_and_answers(parsed_files)
    assert len(parsed_files.notes) == 1
    assert parse_brat_content(BratWriter(scheme).format_annotation(DOCUMENT_TEXT, marks)) == parse_brat_content(
        ANNOTATIONS
    )


def test_read_brat_distinguishes_similar_names_and_ignores_invalid_configuration(tmp_path):
    (tmp_path / "annotation.conf").write_text("[entities]\nLOC\n[relations]\nNear\n")
    lines = "R1\tLOC Arg1:T1 Arg2:T2\nT1\tLOC 0 3\tAna\nT2\tLoc 8 10\tBo\nA1\tSize T1 Big\nA2\tSize T2 big\n"
    parsed_files = write_and_read_brat(tmp_path, lines)
    scheme, (marks,) = infer_scheme_and_answers(parsed_files)
    assert "needs ends" in parsed_files.notes[0]
    assert parse_brat_content(BratWriter(scheme).format_annotation(DOCUMENT_TEXT, marks)) == parse_brat_content(lines)


@pytest.mark.parametrize("offsets", ["6 10", "7 11", "5 9", "4 8"])
def test_read_brat_infers_offset_unit_from_quoted_text(tmp_path, offsets):
    (document,) = write_and_read_brat(tmp_path, f"T1\tThing {offsets}\tmoon\n", "\ufeff🚀\r\na moon!").works
    assert document.tags[0].ranges == ((6, 10),)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T9\tPerson 0 300\tAna", "not a range"),
        ("T9\tPerson zero 3\tAna", "needs a type and offsets"),
        ("T1\tPerson 0 3\tAna", "used twice"),
        ("R9\tLives_in Arg1:T1 Arg2:T99", "names T99"),
        ("E9\tMarry Spouse:T1", "needs a type and a trigger"),
        ("A9\tNegation E99", "names E99"),
        ("what is this", "a brat line is"),
    ],
)
def test_read_brat_rejects_malformed_line_with_line_number(tmp_path, line, message):
    with pytest.raises(UserError, match=rf"^story\.ann, line 21: .*{message}"):
        write_and_read_brat(tmp_path, ANNOTATIONS + line)


def test_brat_preserves_colon_in_ontology_type(tmp_path):
    (tmp_path / "a.txt").write_text("cell")
    (tmp_path / "a.ann").write_text(line := "T1\tCL:0000000 0 4\tcell\n")
    scheme, [marks] = infer_scheme_and_answers(read_brat([tmp_path]))
    assert BratWriter(scheme).format_annotation("cell", marks) == line


def test_brat_round_trips_sentiml(tmp_path):
    marks = build_answer(("offer", "generous"), ("winter", "cruel", {"force": "high"}))
    written = BratWriter(SENTIML).format_annotation(TEXT, marks)
    assert "R1\tgroup target:T2 modifier:T1\n" in written
    parsed_marks = map_tags_to_answer(SENTIML, write_and_read_brat(tmp_path, written, TEXT).works[0])
    assert [(mark.layer, mark.attributes, mark.ranges, mark.ends) for mark in parsed_marks] == [
        (mark.layer, mark.attributes, mark.ranges, mark.ends) for mark in marks
    ]


@pytest.mark.parametrize("directory", SAMPLE_DIRECTORIES)
def test_brat_writer_converts_mae_projects(tmp_path, directory):
    parsed_files = read_mae([get_shared_path(f"data/mae/{directory}")])
    scheme, answers = infer_scheme_and_answers(parsed_files)
    (tmp_path / "annotation.conf").write_text(BratWriter(scheme).format_configuration(), encoding="utf-8")
    for document, marks in zip(parsed_files.works, answers, strict=True):
        reparsed = write_and_read_brat(
            tmp_path, BratWriter(scheme).format_annotation(document.text, marks), document.text
        )
        assert not reparsed.notes
        assert {mark.ranges for mark in marks} - {()} <= {tag.ranges for tag in reparsed.works[0].tags}


@FUZZ_SETTINGS
@given(corrupt_source(ANNOTATIONS, ["", "\t", " ", ":", ";", "9", "\n", "T1", "*", "\0", "|"]))
def test_read_brat_parses_or_rejects_corrupt_file(tmp_path, source):
    try:
        scheme, (marks,) = infer_scheme_and_answers(write_and_read_brat(tmp_path, source))
    except UserError as error:
        assert "\n" not in str(error)
    else:
        written = BratWriter(scheme).format_annotation(DOCUMENT_TEXT, marks)
        assert len(write_and_read_brat(tmp_path, written).works[0].tags) >= len(marks)
