"""Renders an answer compactly, for a table cell."""

from collections.abc import Sequence

import msgspec
from django import template
from django.utils.html import format_html, format_html_join, json_script
from django.utils.safestring import SafeString

from annotation.models import Project
from crowdgold_core.schemes.answers import Answer, decode_answer, get_labels
from crowdgold_core.schemes.loading import serialize_scheme
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.trust import FULL_CREDIT
from crowdgold_core.ui.formatting import format_count, percent
from crowdgold_core.ui.templatetags.ui import label

register = template.Library()


@register.filter
def answer(given: object, scheme: Scheme) -> SafeString:
    """Render `given`, which is an `Answer`, its stored form, or None."""
    if given is None:
        return format_html('<span class="muted">{}</span>', "no label")
    marks: Answer = given if isinstance(given, tuple) else decode_answer(given)
    if label_names := get_labels(scheme, marks):
        return format_html_join(" + ", "{}", ((label(name, scheme.labels),) for name in label_names))
    if not scheme.has_spans:
        values = (value for mark in marks for value in mark.attributes.values())
        return format_html_join(
            ", ", "{}", ((selection if isinstance(selection, str) else " + ".join(selection),) for selection in values)
        )
    return format_html('<span class="nowrap">{}</span>', format_count(len(marks), "mark"))


@register.filter
def any_of(right: list[Answer], scheme: Scheme) -> SafeString:
    return format_html_join(
        format_html(' <span class="muted">{}</span> ', "or"),
        "{}",
        ((answer(correct_answer, scheme),) for correct_answer in right),
    )


@register.simple_tag(takes_context=True)
def drawn(
    context: template.Context, text: str, given: object, caption: str, right: Sequence[Answer] = ()
) -> SafeString:
    """Render a disclosure that draws the spans of `given`, compared with the closest answer in `right` if any.

    The page must also call `drawing_setup`.
    """
    marks = given if isinstance(given, tuple) else decode_answer(given)
    closest_answer = max(
        right, key=lambda correct_answer: compute_credit(context["scheme"], marks, [correct_answer]), default=None
    )
    data = json_script(msgspec.to_builtins({"text": text, "given": marks, "right": closest_answer}))
    return format_html("<details data-drawing><summary>{}</summary>{}<div></div></details>", caption, data)


@register.simple_tag
def drawing_setup(project: Project) -> SafeString:
    return json_script({"scheme": serialize_scheme(project.scheme), "language": project.corpus.language}, "drawing")


@register.filter
def grade(earned: int | None) -> str:
    if earned is None:
        return "a vote"
    return {0: "missed", FULL_CREDIT: "right"}.get(earned) or f"{percent(earned / FULL_CREDIT)} right"
