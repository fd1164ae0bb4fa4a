"""Reads `Hit.slots`, a list of (item id, whether it is shown as gold)."""

from collections.abc import Iterable

Slots = Iterable[tuple[int, bool]]


def get_real_item_ids(slots: Slots) -> list[int]:
    return [item_id for item_id, as_gold in slots if not as_gold]


def get_gold_item_ids(slots: Slots) -> list[int]:
    return [item_id for item_id, as_gold in slots if as_gold]
