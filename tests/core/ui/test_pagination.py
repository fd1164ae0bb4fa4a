import pytest

from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.pagination import paginate_by_key


@pytest.mark.parametrize("order", ["id", "-id"])
@pytest.mark.parametrize("count", [0, 3, 7])
def test_keyset_pagination_returns_each_row_once_in_both_directions(rf, db, django_assert_num_queries, order, count):
    User.objects.bulk_create(User(username=f"u{number}") for number in range(count))
    all_users = list(User.objects.order_by(order))

    def iterate_pages(url, link_attribute):
        while url:
            assert "genre=a+b" in url
            with django_assert_num_queries(1):
                page = paginate_by_key(rf.get(url), User.objects.all(), order=order, size=3)
            yield page
            url = getattr(page, link_attribute)

    forward_pages = list(iterate_pages("?genre=a+b", "next_url"))
    backward_pages = list(iterate_pages(forward_pages[0].last_url, "previous_url"))
    assert [row for page in forward_pages for row in page] == all_users
    assert [row for page in reversed(backward_pages) for row in page] == all_users
    assert len(forward_pages) == len(backward_pages) == max(1, -(-count // 3))
    assert not forward_pages[0].previous_url
    assert not backward_pages[0].next_url


@pytest.mark.parametrize("cursor", ["x", "1.5", "²", "9" * 30, "-"])
def test_keyset_pagination_rejects_invalid_cursor(rf, cursor):
    with pytest.raises(UserError, match="is not a place in this list"):
        paginate_by_key(rf.get("/", {"after": cursor}), User.objects.all())
