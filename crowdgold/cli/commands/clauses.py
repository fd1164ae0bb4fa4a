from collections.abc import Iterator
from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--language", default="en", show_default=True, help="The file's language. Only English can be split.")
@click.option("--splitter", "name", type=click.Choice(["spacy", "benepar"]), help="Default: benepar if installed.")
@click.option("--encoding", help="The file's encoding, if it is detected incorrectly.")
def command(file: Path, language: str, name: str | None, encoding: str | None) -> None:
    """Split sentences into clauses.

    FILE has one sentence per line. Each line gives one line of JSON, with each clause's ranges in code points.
    """
    import json
    from itertools import tee

    from corpus.nlp.clauses import create_splitter

    for _ in _read_lines(file, encoding):
        pass  # reject an invalid line before any output
    texts, sentences = tee(_read_lines(file, encoding))
    for text, clauses in zip(texts, create_splitter(language, name).split(sentences), strict=True):
        print(json.dumps({"text": text, "clauses": [{"ranges": ranges} for ranges in clauses]}))


def _read_lines(file: Path, encoding: str | None) -> Iterator[str]:
    from crowdgold_core import limits
    from crowdgold_core.exceptions import UserError
    from crowdgold_core.formats.tables import open_text

    with open_text(file, encoding) as stream:
        for line_number, line in enumerate(iter(lambda: stream.readline(limits.MAX_TEXT_LENGTH + 2), ""), 1):
            text = line.rstrip("\r\n")
            if len(text) > limits.MAX_TEXT_LENGTH:
                raise UserError(
                    f"{file.name}, line {line_number} is longer than {limits.MAX_TEXT_LENGTH:,} characters."
                )
            if "\0" in text:
                raise UserError(
                    f"{file.name}, line {line_number} is not text. Give a text file with one sentence per line."
                )
            yield text
