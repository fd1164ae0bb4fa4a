"""Formats a scheme as a Markdown guidelines document."""

from collections.abc import Iterator

from crowdgold_core.formats.releases.markdown import build_table, escape_text, sanitize_markdown
from crowdgold_core.schemes.scheme import Scheme

GUIDELINES_FILE_TEMPLATE = "guidelines/version-{}.md"


def format_guidelines(scheme: Scheme, version: int) -> str:
    """Return Markdown with the values of `list_guideline_values` in order. Its own wording must contain no number."""
    title = f"# {escape_text(scheme.name)}, version {version}"
    parts = [title, escape_text(scheme.question), sanitize_markdown(scheme.guidelines)]
    for layer in scheme.layers:
        parts += [f"## {escape_text(layer.name)} ({layer.kind})", escape_text(layer.help)]
        parts += [f"It joins: {escape_text(', '.join(end.name for end in layer.ends))}."] * bool(layer.ends)
        for attribute in layer.attributes:
            kind = "any number of these" if attribute.multiple else "one of these" if attribute.values else "free text"
            parts += [f"### {escape_text(attribute.name)}: {kind}", escape_text(attribute.help)]
            rows = [list(map(escape_text, (value.name, value.definition, value.example))) for value in attribute.values]
            parts += [build_table(["Value", "Definition", "Example"], rows)] * bool(rows)
    return "\n\n".join(filter(None, parts)) + "\n"


def list_guideline_values(scheme: Scheme, version: int) -> Iterator[str]:
    """Yield what `verify` looks for in the guidelines of a release of any format."""
    yield from (scheme.name, str(version), scheme.question, scheme.guidelines)
    for layer in scheme.layers:
        yield from (layer.name, layer.help, *(end.name for end in layer.ends))
        for attribute in layer.attributes:
            yield from (attribute.name, attribute.help)
            for value in attribute.values:
                yield from (value.name, value.definition, value.example)
