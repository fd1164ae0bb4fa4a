import pytest

from crowdgold_core.batching import split_into_batches


@pytest.mark.parametrize(("count", "expected"), [(0, []), (2, [[0, 1]]), (5, [[0, 1], [2, 3], [4]])])
def test_split_into_batches_keeps_order_and_remainder(count, expected):
    assert list(split_into_batches(range(count), 2)) == expected


def test_split_into_batches_reads_one_batch_at_a_time():
    elements = iter(range(5))
    assert next(split_into_batches(elements, 2)) == [0, 1]
    assert list(elements) == [2, 3, 4]
