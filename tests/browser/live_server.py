"""Opens pages on pytest-django's `live_server`, which starts much faster than `crowdgold serve`."""

from tests.helpers.installation import ServerProcess


def open_page_as_user(page, live_server, user, path):
    ServerProcess.sign_in(live_server, page, user)
    page.goto(live_server.url + path)
    return page
