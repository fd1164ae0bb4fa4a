"""Renders a table of metrics, in which each number links to its items."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from crowdgold_core.scoring.metrics.tables import MetricsCell, MetricsTable
from crowdgold_core.ui.palette import heat
from quality.dashboards.downloads import DOWNLOADABLE_TABLES
from quality.dashboards.links import ItemListUrlBuilder
from quality.metrics.display import build_earlier_table_with_counts
from quality.metrics.report import format_cell

register = template.Library()
MAX_CELL_COUNT = 5_000


@register.simple_tag(takes_context=True)
def figure_table(context: template.Context, name: str, shaded: bool = False, genre: str = "") -> SafeString:
    """Render the table `name`, as a heat map if `shaded`.

    With `genre`, render only its rows and omit the genre column.
    """
    build_table = build_earlier_table_with_counts if name == "beside-earlier" else DOWNLOADABLE_TABLES[name]
    table = build_table(context["figures"])
    if genre:
        table = MetricsTable(table.title, table.columns[1:], [row[1:] for row in table.cells if row[0].value == genre])
    if not table.cells:
        return format_html('<p class="muted">{}</p>', "Nothing to show yet.")
    if len(table.columns) * len(table.cells) > MAX_CELL_COUNT:
        return format_html('<p class="muted">{}</p>', "This table is too large for the page. Download it instead.")
    build_link, heatmap_classes = (
        ItemListUrlBuilder(context["project"]),
        _compute_heatmap_classes(table, name) if shaded else {},
    )
    alignment_classes = ["" if isinstance(cell.value, str) or shaded else "num" for cell in table.cells[0]]
    header = format_html_join(
        "", '<th scope="col" class="{}">{}</th>', zip(alignment_classes, table.columns, strict=True)
    )
    rows = (
        format_html_join(
            "",
            '<{0} class="{1}">{2}</{0}>',
            (
                (
                    "td" if column_index else "th",
                    heatmap_classes.get((row_index, column_index), alignment_classes[column_index]),
                    _render_cell(cell, build_link),
                )
                for column_index, cell in enumerate(row)
            ),
        )
        for row_index, row in enumerate(table.cells)
    )
    return format_html(
        '<div class="table-wrap" tabindex="0" role="region" aria-label="{}"><table class="{}">'
        "<thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>",
        table.title,
        "heatmap" if shaded else "compact",
        header,
        format_html_join("", "<tr>{}</tr>", ((row,) for row in rows)),
    )


def _render_cell(cell: MetricsCell, build_link: ItemListUrlBuilder) -> str:
    url = build_link(cell.where) if cell.value else ""
    return format_html('<a href="{}">{}</a>', url, format_cell(cell)) if url else format_cell(cell)


def _compute_heatmap_classes(table: MetricsTable, name: str) -> dict[tuple[int, int], str]:
    """Return the CSS class of each cell, by row and column index.

    Percentages are scaled to 100. Label pairs are scaled to the most frequent confusion, since the diagonal would
    dominate.
    """
    cells = {
        (row_index, column_index): cell
        for row_index, row in enumerate(table.cells)
        for column_index, cell in enumerate(row)
        if column_index
    }
    if name == "confused-labels":
        values = {
            (row_index, column_index): float(cell.value or 0)
            for (row_index, column_index), cell in cells.items()
            if column_index != row_index + 1
        }
        max_value = max(values.values(), default=0)
    else:
        values, max_value = {position: float(cell.value or 0) for position, cell in cells.items() if cell.decimals}, 100
    return {position: heat(value, max_value) for position, value in values.items()}
