import html
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django import forms
from django.template import engines
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdgold_core.ui import formatting
from crowdgold_core.ui.text import markdown, underlined


def render_template(source, **context):
    return engines["django"].from_string(source).render(context)


@pytest.mark.parametrize(
    ("expression", "value", "shown"),
    [
        ("number", 1234567, "1,234,567"),
        ("number", 0.714, "0.71"),
        ("number:3", -0.0001, "0.000"),
        ("number", float("nan"), "–"),
        ("number", None, "–"),
        ("percent", 0.7, "70%"),
        ("percent:1", 0.7146, "71.5%"),
        ("percent", 0.9996, ">99%"),
        ("percent:1", 0.0001, "<0.1%"),
        ("percent", 1, "100%"),
        ("percent", 0, "0%"),
        ("money", Decimal("1234.5"), "$1,234.50"),
        ("money", Decimal("0.070000"), "$0.07"),
        ("money", "0.014", "$0.014"),
        ("money", 0, "$0.00"),
        ("money:'CHF'", Decimal(-3), "-3.00 CHF"),
        ("duration", 4.24, "4.2 s"),
        ("duration", 59.6, "1 min"),
        ("duration", 200, "3 min 20 s"),
        ("duration", timedelta(days=2, hours=5, minutes=9), "2 d 5 h"),
        ("heat:10", 1, "heat-1"),
        ("heat:10", 10, "heat-5"),
        ("heat:0", 0, "heat-0"),
    ],
)
def test_filters_format_numbers(expression, value, shown):
    assert html.unescape(render_template(f"{{{{ value|{expression} }}}}", value=value)) == shown


def test_label_filter_uses_palette_index_and_escapes_html():
    output = render_template("{{ names|label:labels }}", names="b|<i>", labels=("a", "b"))
    assert output == '<span class="label color-1">b</span> <span class="label ">&lt;i&gt;</span>'


def test_underline_uses_code_point_offsets():
    assert underlined("Off <we> 🚀 moon", [[11, 15]]) == 'Off &lt;we&gt; 🚀 <u class="clause">moon</u>'


@settings(derandomize=True, max_examples=100)
@given(st.text("ab<&🚀\n", max_size=12), st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), max_size=4))
def test_underline_preserves_text_and_covers_exact_ranges(text, ranges):
    output = underlined(text, ranges)
    assert html.unescape(re.sub("<[^>]*>", "", output)) == text
    covered = "".join(letter for index, letter in enumerate(text) if any(start <= index < end for start, end in ranges))
    assert html.unescape("".join(re.findall('<u class="clause">([^<]*)</u>', output))) == covered


def test_markdown_excludes_html_images_script_links_and_styles():
    output = markdown("## A\n### B\n<script>1</script> [x](javascript:1) ![y](/y.png)\n\n|a|\n|-:|\n|1|")
    assert output.startswith("<h3>A</h3>\n<h4>B</h4>")
    assert "<td>1</td>" in output
    assert not re.search('<script|<img|href="javascript|style=', output)


def test_form_links_help_and_errors_with_aria_describedby():
    class Form(forms.Form):
        name = forms.CharField(help_text="Not <b>bold</b>")

    output = render_template("{{ form }}", form=Form({}))
    described_by = re.search('aria-describedby="([^"]+)"', output)[1].split()
    assert len(described_by) == 2
    assert all(f'id="{name}"' in output for name in described_by)
    assert "Not &lt;b&gt;bold" in output


def test_trust_percentage_rounds_down():
    output = [formatting.percent_down(ratio) for ratio in (16 / 23, 7 / 10, 29 / 100, 1, None)]
    assert output == ["69%", "70%", "29%", "100%", "–"]


def test_format_count_uses_singular_only_for_one():
    assert [formatting.format_count(count, "item") for count in (0, 1, 1234)] == ["0 items", "1 item", "1,234 items"]
    assert [formatting.format_count(count, "item needs", "items need") for count in (1, 2)] == [
        "1 item needs",
        "2 items need",
    ]
