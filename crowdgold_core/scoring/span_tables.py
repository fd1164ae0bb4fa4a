"""Formats a project's span and link metrics as tables, for its page, downloads and report."""

from collections.abc import Iterable

from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.metrics.tables import MetricsCell, MetricsTable


def build_span_tables(metrics: Metrics) -> dict[str, MetricsTable]:
    """Return the nonempty tables of `metrics` by name. A label project has none."""
    if not metrics.get("spans"):
        return {}
    agreement, corpus = metrics["spans"]["agreement"], metrics["spans"]["corpus"]

    def build_layer_rows(kind: str, *measures: str) -> list[list[MetricsCell]]:
        layers = [(MetricsCell(name), layer) for name, layer in agreement[f"{kind}_layers"].items()]
        if len(layers) > 1:
            layers.append((MetricsCell(f"all {kind}s", data=()), agreement[f"{kind}s"]))
        return [[title, *_build_row(layer["marks"], *map(layer.get, measures))] for title, layer in layers]

    tables = {
        "span-agreement": MetricsTable(
            "Agreement on spans",
            ["layer", "marks", "exact F1", "overlap F1", "unitizing alpha"],
            build_layer_rows("span", "exact_f1", "overlap_f1", "unitizing_alpha"),
        ),
        "link-agreement": MetricsTable(
            "Agreement on links",
            ["layer", "marks", "F1", "F1 given both ends"],
            build_layer_rows("link", "f1", "f1_given_ends"),
        ),
        "attribute-agreement": MetricsTable(
            "Agreement on attributes",
            ["layer", "attribute", "matched marks", "kappa", "low", "high", "alpha"],
            [
                _build_row(
                    *_get_values(entry, "layer", "attribute", "matched"),
                    *_get_values(entry["fleiss_kappa"], "value", "low", "high"),
                    entry["krippendorff_alpha"]["value"],
                )
                for entry in agreement["attributes"]
            ],
        ),
        "annotator-pairs": MetricsTable(
            "Each two annotators",
            ["annotators", "items", "exact F1", "overlap F1", "link F1"],
            [
                [
                    MetricsCell(" and ".join(entry["annotators"]), data=tuple(entry["annotators"])),
                    *_build_row(*_get_values(entry, "items", "exact_f1", "overlap_f1", "link_f1")),
                ]
                for entry in agreement["pairs"]
            ],
        ),
        "groups": MetricsTable(
            "Groups by orientation, attitude and force",
            ["orientation", "attitude", "force", "groups"],
            [
                _build_row(*_get_values(entry, "orientation", "attitude", "force", "count"))
                for entry in corpus["groups"]
            ],
        ),
        "mark-values": MetricsTable(
            "Decided marks",
            ["layer", "attribute", "value", "marks"],
            [
                _build_row(layer, attribute, value, count)
                for layer, attributes in corpus["values"].items()
                for attribute, counts in {"": {"": corpus["marks"][layer]}, **attributes}.items()
                for value, count in counts.items()
            ],
        ),
        "inconsistent-words": MetricsTable(
            "Words with more than one prior orientation",
            ["word", "layer", "orientations"],
            [
                _build_row(
                    entry["word"], entry["layer"], ", ".join(f"{name} {n}" for name, n in entry["orientations"].items())
                )
                for entry in corpus["inconsistent_words"]
            ],
        ),
    }
    return {name: table for name, table in tables.items() if table.cells}


def _get_values(metrics: Metrics, *names: str) -> Iterable[str | float | None]:
    return map(metrics.get, names)


def _build_row(*values: str | float | None) -> list[MetricsCell]:
    return [
        MetricsCell(round(value, 3) + 0.0, None, 3) if isinstance(value, float) else MetricsCell(value)
        for value in values
    ]
