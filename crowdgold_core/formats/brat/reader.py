"""Reads brat's stand-off files."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.annotators import AnnotatedFile, assign_annotators
from crowdgold_core.formats.annotations.offsets import (
    detect_offset_converter,
    get_covered_text,
    is_equal_ignoring_whitespace,
)
from crowdgold_core.formats.annotations.records import ParsedAnnotations, ParsedTag
from crowdgold_core.formats.annotations.sources import list_input_files, read_text
from crowdgold_core.formats.brat.configuration import (
    EVENT_SUFFIX,
    EXTRA_ID,
    NORMALISATION_SUFFIX,
    TRIGGER_END,
    read_configuration,
)
from crowdgold_core.schemes.scheme import Scheme

SPAN_LINE_PATTERN = re.compile(r"(\S+)\s+((?:[0-9]{1,10} [0-9]{1,10}; ?)*[0-9]{1,10} [0-9]{1,10})(?:[\t ](.*))?", re.S)


def read_brat(paths: Sequence[Path], scheme: Scheme | None = None) -> ParsedAnnotations:
    """Read the directories or files in `paths`. Either file of a .txt and .ann pair selects both."""
    input_files = list_input_files(paths)
    names = {
        path.with_suffix(".ann"): str(Path(name).with_suffix(".ann"))
        for path, name in input_files.items()
        if path.suffix == ".ann" or (path.suffix == ".txt" and path.with_suffix(".ann").is_file())
    }
    if not names:
        raise UserError(f"There is no brat annotation file (.ann) in {', '.join(path.name for path in paths)}.")
    notes: list[str] = []
    if unannotated_texts := [
        name for path, name in input_files.items() if path.suffix == ".txt" and path.with_suffix(".ann") not in names
    ]:
        notes.append(
            f"Left out the texts that have no .ann file: {len(unannotated_texts):,}, such as {unannotated_texts[0]}."
        )
    files: list[AnnotatedFile] = []
    for path, name in names.items():
        if not path.with_suffix(".txt").is_file():
            raise UserError(f"{name} needs its text, {path.with_suffix('.txt').name}, beside it.")
        text = _read_document_text(path.with_suffix(".txt"))
        files.append((path, name, text, _AnnFileParser(name, text, notes).parse_tags(read_text(path))))

    sibling_paths = [path.with_name("annotation.conf") for path in names]
    configuration = next(
        (
            candidate
            for candidate in [*input_files, *sibling_paths]
            if candidate.name == "annotation.conf" and candidate.is_file()
        ),
        None,
    )
    return ParsedAnnotations(
        assign_annotators(files), None if scheme else _load_declared_scheme(configuration, notes), "brat", notes
    )


def _load_declared_scheme(configuration: Path | None, notes: list[str]) -> Scheme | None:
    """Return the scheme in `configuration`. brat files do not need one, so an invalid one only adds to `notes`."""
    reason = "No annotation.conf lies with the files."
    if configuration:
        try:
            return read_configuration(configuration)
        except UserError as error:
            reason = str(error)
    notes.append(f"{reason} The scheme was made from the annotations.")
    return None


def _read_document_text(path: Path) -> str:
    """Read `path` including its byte order mark, which brat counts as a character."""
    text = read_text(path, 4 * limits.MAX_TEXT_LENGTH)
    return "\ufeff" + text if path.read_bytes().startswith(codecs.BOM_UTF8) else text


class _AnnFileParser:
    def __init__(self, name: str, text: str, notes: list[str]) -> None:
        self.name, self.text, self.notes = name, text, notes
        self.tags: list[ParsedTag] = []
        self.place_of: dict[str, int] = {}
        self.quotes: list[tuple[int, ParsedTag, str]] = []
        self.line = 0

    @property
    def location(self) -> str:
        return f"{self.name}, line {self.line}"

    def parse_tags(self, source: str) -> list[ParsedTag]:
        # A line may refer to a later one, so all tags are created before links and attributes are resolved.
        deferred_lines = []
        # Not splitlines(): a quoted text may hold any other separator.
        for self.line, line in enumerate(source.split("\n" if "\n" in source else "\r"), 1):
            if not line.strip():
                continue
            name, body = (*line.removesuffix("\r").split(None, 1), "")[:2]
            if name[0] not in "TER*AMN#" or not body.strip():
                raise UserError(
                    f"{self.location}: a brat line is an id such as T1, a tab and a type, not {line[:40]!r}."
                )
            tag = self.add_tag(name, body) if name[0] in "TER*" else None
            deferred_lines.append((self.line, name, body, tag))
        for self.line, name, body, tag in deferred_lines:
            if tag is None:
                self.add_attribute(name, body)
            elif tag.kind == "link":
                self.resolve_link_ends(name, body, tag)
        self.convert_offsets()
        return self.tags

    def add_tag(self, name: str, body: str) -> ParsedTag:
        if name in self.place_of:
            raise UserError(f"{self.location}: the id {name} is used twice.")
        if len(self.tags) == limits.MAX_MARKS:
            raise UserError(f"{self.location}: a file may hold {limits.MAX_MARKS:,} annotations.")
        tag = ParsedTag(body.split()[0], "link", undirected=name[0] == "*", extra={EXTRA_ID: name})
        if name[0] == "T":
            match = SPAN_LINE_PATTERN.fullmatch(body)
            if not match:
                raise UserError(f"{self.location}: {name} needs a type and offsets, such as 'Person 0 5'.")
            numbers = [int(number) for number in re.split("[ ;]+", match[2])]
            tag.kind, tag.ranges = "span", tuple(zip(numbers[::2], numbers[1::2], strict=True))
            self.quotes.append((self.line, tag, match[3] or ""))
        if name[0] != "*":
            self.place_of[name] = len(self.tags)
        self.tags.append(tag)
        return tag

    def resolve_link_ends(self, name: str, body: str, tag: ParsedTag) -> None:
        arguments = body.split("\t")[0].split()[1:]
        if name[0] == "*":
            arguments = [f"Arg{number}:{member}" for number, member in enumerate(arguments, 1)]
        elif name[0] == "E":
            kind, colon, trigger = tag.layer.rpartition(":")
            if not kind or not colon:
                raise UserError(f"{self.location}: {name} needs a type and a trigger, such as 'Marry:T3'.")
            tag.layer, tag.ends[TRIGGER_END] = kind + EVENT_SUFFIX, self.get_tag_index(trigger)
        for argument in arguments:
            role, _, target = argument.rpartition(":")
            if not role:
                raise UserError(f"{self.location}: {argument[:40]!r} is not an argument such as 'Arg1:T2'.")
            # Old corpora repeat a role without numbering it.
            names = (f"{role}{number if number > 1 else ''}" for number in range(1, limits.MAX_LABELS))
            if not (end_name := next((candidate for candidate in names if candidate not in tag.ends), "")):
                raise UserError(f"{self.location}: {name} has more than {limits.MAX_LABELS} arguments.")
            tag.ends[end_name] = self.get_tag_index(target)
        if not tag.ends:
            raise UserError(f"{self.location}: {name} joins nothing.")

    def add_attribute(self, name: str, body: str) -> None:
        head, _, content = body.partition("\t")
        kind, target, value = (*head.strip().split(None, 2), "", "")[:3]
        if name[0] == "#" and target not in self.place_of:
            self.notes.append(f"{self.location}: the note {name} is not about a span or link, so it was left out.")
            return
        tag = self.tags[self.get_tag_index(target)]
        if name[0] in "AM":
            previous_values = tag.values.get(kind, ())
            values = (*((previous_values,) if isinstance(previous_values, str) else previous_values), value or kind)
            tag.values[kind] = values[0] if len(set(values)) == 1 else values
            return
        kind, content = (
            (kind + NORMALISATION_SUFFIX, f"{value}\t{content}") if name[0] == "N" else (kind, content or value)
        )
        tag.texts[kind] = f"{tag.texts[kind]}\n{content}" if kind in tag.texts else content

    def get_tag_index(self, target: str) -> int:
        if target not in self.place_of:
            raise UserError(f"{self.location}: it names {target[:40] or 'nothing'}, which the file does not define.")
        return self.place_of[target]

    def convert_offsets(self) -> None:
        converter = detect_offset_converter(self.text, [(tag.ranges, quoted) for _, tag, quoted in self.quotes])
        for self.line, tag, quoted in self.quotes:  # noqa: B020
            for start, end in tag.ranges:
                if not start <= end <= converter.length:
                    raise UserError(f"{self.location}: {start} {end} is not a range in a text of {converter.length:,}.")
            tag.ranges = tuple(converter.convert_to_code_points(start, end) for start, end in tag.ranges)
            if quoted and not is_equal_ignoring_whitespace(
                covered_text := get_covered_text(self.text, tag.ranges), quoted
            ):
                self.notes.append(
                    f"{self.location}: it says {quoted!r}, but its offsets, which are kept, cover {covered_text!r}."
                )
