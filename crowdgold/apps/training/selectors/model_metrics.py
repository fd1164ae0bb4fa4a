"""The template context for one level of a model card."""

from typing import Any

from classifier.card import LearningCurve, LevelReport
from crowdgold_core.ui.charts import ChartPoint, render_line_chart
from crowdgold_core.ui.formatting import number, percent

MAX_CONFUSION_MATRIX_LABELS = 30
MIN_USEFUL_ACCURACY_GAIN = 0.005  # could justify twice the annotation


def build_metrics_context(report: LevelReport, labels: list[str]) -> dict[str, Any]:
    test_scores = report.test
    return {
        "by_label": [
            (label, test_scores.by_label[label], [genre.by_label[label] for genre in report.by_genre.values()])
            for label in labels
        ],
        "confusion": [
            (label, [(count, count / max(sum(row), 1)) for count in row])
            for label, row in zip(labels, test_scores.confusion, strict=True)
            if len(labels) <= MAX_CONFUSION_MATRIX_LABELS
        ],
        "curve": report.curve and _render_learning_curve(report.curve),
        "verdict": report.curve and interpret_learning_curve(report.curve),
    }


def _render_learning_curve(curve: LearningCurve) -> str:
    series = {
        name: [
            ChartPoint(point.items, estimate.value, estimate.low, estimate.high)
            for point in curve.points
            for estimate in [getattr(point, metric)]
        ]
        for name, metric in (("Accuracy", "accuracy"), ("Macro-F1", "macro_f1"))
    }
    return render_line_chart(
        "Scores by the number of training items", series, format_value=percent, x_title="Training items"
    )


def interpret_learning_curve(curve: LearningCurve) -> tuple[str, str]:
    """Return whether more annotation would help, and the evidence from `curve`, as two sentences."""
    gain, (previous_point, last_point) = curve.last_gain, curve.points[-2:]
    if gain.low > 0 and gain.value >= MIN_USEFUL_ACCURACY_GAIN:
        conclusion = "Yes, more annotation should help."
    elif gain.high < 2 * MIN_USEFUL_ACCURACY_GAIN:
        conclusion = "More of the same would help little."
    else:
        conclusion = "It is too close to tell."
    return conclusion, (
        f"Going from {number(previous_point.items)} to {number(last_point.items)} items changed accuracy by"
        f" {100 * gain.value:+.1f} "
        f"points ({100 * gain.low:+.1f} to {100 * gain.high:+.1f}), and macro-F1 by "
        f"{100 * (last_point.macro_f1.value - previous_point.macro_f1.value):+.1f}."
    )
