import pytest

from crowdgold_core.schemes.renames import match_labels, trace_labels
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme

JOY, FEAR = AttributeValue("joy", "Pleasure."), AttributeValue("fear", "Threat.")


def make_scheme(*values):
    return Scheme("feelings", (Layer("emotion", attributes=(Attribute("label", values),)),))


@pytest.mark.parametrize(
    ("new_values", "expected_name"),
    [
        ((FEAR, JOY), "joy"),
        ((FEAR, AttributeValue("Joy", "Delight.")), "Joy"),
        ((FEAR, AttributeValue("glee", "Delight.", aliases=("joy",))), "glee"),
        ((AttributeValue("shame", "Disgrace."), FEAR, AttributeValue("glee", "Pleasure.")), "glee"),
        ((AttributeValue("glee"), FEAR), "glee"),
        ((AttributeValue("shame", "Disgrace."), FEAR), None),
        ((FEAR, AttributeValue("shame")), None),
    ],
)
def test_match_labels_distinguishes_a_rename_from_a_replacement(new_values, expected_name):
    matches = match_labels(make_scheme(JOY, FEAR), make_scheme(*new_values))
    assert (matches.get("joy"), matches["fear"]) == (expected_name, "fear")


def test_trace_labels_follows_redefined_rename_and_restored_label():
    versions = [(JOY, FEAR), (AttributeValue("glee", "Pleasure."),), (FEAR, AttributeValue("glee", "Delight."))]
    assert trace_labels([make_scheme(*values) for values in versions]) == {"joy": "glee", "fear": "fear"}
