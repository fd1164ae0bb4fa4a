"""The name under which pages show a scheme."""

from django import template

from annotation.forms.projects import PRESET_TITLES
from crowdgold_core.schemes.scheme import Scheme

register = template.Library()


@register.filter
def get_scheme_title(scheme: Scheme) -> str:
    """Return the title of the preset that `scheme` is named after, or else its own name."""
    return PRESET_TITLES.get(scheme.name, scheme.name)
