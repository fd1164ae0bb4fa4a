"""A table as LaTeX that needs no package."""

import re

from crowdgold_core.scoring.metrics.tables import MetricsCell, MetricsTable

LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a row's end, a bracket or a star would be read as part of it.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
WHITESPACE_PATTERN = re.compile(r"[\s\x00-\x1f\x7f]+")
TABLE_NUMBER_PATTERN = re.compile(r"^Table \d+: (.)")  # LaTeX numbers tables itself


def format_latex_table(name: str, table: MetricsTable, note: str = "") -> str:
    alignments = "".join("l" if isinstance(cell.value, str) else "r" for cell in table.cells[0])
    caption = TABLE_NUMBER_PATTERN.sub(lambda match: match[1].upper(), table.title)
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\hline",
            " & ".join(map(escape_latex, table.columns)) + r" \\",
            r"\hline",
            *(" & ".join(map(_format_cell, row)) + r" \\" for row in table.cells),
            r"\hline",
            r"\end{tabular}",
            rf"\caption{{{escape_latex(f'{caption}. {note}'.strip())}}}",
            rf"\label{{tab:{name}}}",
            r"\end{table}",
            "",
        ]
    )


def escape_latex(text: str) -> str:
    return WHITESPACE_PATTERN.sub(" ", text).translate(str.maketrans(LATEX_ESCAPES))


def _format_cell(cell: MetricsCell) -> str:
    if cell.value is None:
        return "--"
    if isinstance(cell.value, str):
        return escape_latex(cell.value)
    formatted = f"{cell.value:,}" if cell.decimals is None else f"{cell.value:,.{cell.decimals}f}"
    return formatted.replace("-", "$-$")
