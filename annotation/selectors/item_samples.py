"""Samples a project's real items, at a cost that does not depend on the project's size."""

from annotation.models import Item, Project

WINDOW_COUNT = 40
DEFAULT_SAMPLE_SIZE = 4_000


def get_item_id_range(project: Project) -> range:
    ids = project.items.values_list("pk", flat=True)
    first_id, last_id = ids.order_by("pk").first(), ids.order_by("pk").last()
    return range(first_id, last_id + 1) if first_id and last_id else range(0)


def sample_real_items(project: Project, max_count: int = DEFAULT_SAMPLE_SIZE) -> list[Item]:
    """Return up to `max_count` items from evenly spaced id windows, since a corpus is often ordered by genre."""
    ids = get_item_id_range(project)
    real_items = project.items.exclude(status=Item.Status.ASIDE).only("project", "document", "text", "ranges", "genre")
    step = max(max_count, len(ids)) if len(ids) <= max_count else -(-len(ids) // WINDOW_COUNT)
    window_size = max_count if len(ids) <= max_count else max_count // WINDOW_COUNT
    windows = (
        real_items.filter(pk__gte=start, pk__lt=start + step).order_by("pk")[:window_size] for start in ids[::step]
    )
    return [item for window in windows for item in window]
