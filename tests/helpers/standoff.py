"""Minimal MAE and brat parsers, independent of Crowdgold's, for comparing exports with the original files."""

import re
from collections import Counter
from xml.etree import ElementTree

from crowdgold_core.formats.annotations.schema_inference import extend_scheme
from crowdgold_core.formats.annotations.schema_mapping import map_tags_to_answer
from crowdgold_core.schemes.scheme import Scheme


def infer_scheme_and_answers(parsed_files, scheme=None):
    initial_scheme = scheme or parsed_files.declared or Scheme(parsed_files.name, ())
    scheme = extend_scheme(initial_scheme, parsed_files.works, notes=parsed_files.notes)
    return scheme, [map_tags_to_answer(scheme, document) for document in parsed_files.works]


def parse_mae_content(source):
    root = ElementTree.fromstring(source)
    tags = Counter()
    for element in root.find("TAGS"):
        fields = {key: value for key, value in element.attrib.items() if value and not re.search("^text$|Text$", key)}
        if "start" in fields:
            fields["spans"] = f"{fields.pop('start')}~{fields.pop('end')}"
        tags[element.tag, element.text, frozenset(fields.items())] += 1
    # MAE ignores a line break between the CDATA section and the closing tag.
    text = root.find("TEXT").text
    return root.tag, text[:-1] if re.search(rb"\]\]>\n</TEXT>", source) else text, tags


def parse_brat_content(source):
    """Return the lines of `source` as a multiset.

    Only spans and links keep their ids, and the order of event arguments is ignored.
    """
    lines = Counter()
    for line in filter(None, source.replace("\r", "").split("\n")):
        name, body = line.rstrip("\t").split("\t", 1)
        lines[name if name[0] in "TER" else name[0], frozenset(body.split()) if name[0] == "E" else body] += 1
    return lines
