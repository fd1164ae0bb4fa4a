import json

import pytest

from crowdgold_core.input_checks import exceeds_nesting_limit
from crowdgold_core.limits import MAX_NESTING_DEPTH


@pytest.mark.parametrize(("prefix", "suffix"), [("[", "]"), ('{"key":', "}")])
@pytest.mark.parametrize(("depth", "expected"), [(0, False), (MAX_NESTING_DEPTH, False), (MAX_NESTING_DEPTH + 1, True)])
def test_exceeds_nesting_limit_allows_exactly_max_depth(prefix, suffix, depth, expected):
    assert exceeds_nesting_limit(json.loads(prefix * depth + "1" + suffix * depth)) is expected
