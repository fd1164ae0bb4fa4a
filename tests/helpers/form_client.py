"""A test client that submits forms as a browser does, with the CSRF token of the rendered page."""

import html
import re

from django.test import Client

from annotation.services.enrollment.join_links import create_join_link


class FormClient(Client):
    def __init__(self, user=None):
        super().__init__(enforce_csrf_checks=True)
        if user:
            self.force_login(user)

    def fill_form(self, page_path, **fields):
        """Return `fields` with the CSRF token of the page at `page_path`."""
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(page_path).text)[1]
        return {"csrfmiddlewaretoken": token, **fields}

    def submit_form(self, page_path, **fields):
        return self.post(page_path, self.fill_form(page_path, **fields))

    def join_project(self, project, name="Ana"):
        response = self.submit_form(create_join_link(project, None)[1], name=name)
        assert response.url == f"/work/{project.pk}/"
        return self

    def open_link(self, link):
        assert self.submit_form(link).status_code == 302
        return self

    def request_hit(self, project):
        headers = {"X-CSRFToken": self.cookies["csrftoken"].value}
        return self.post(f"/api/work/{project.pk}/next/", headers=headers)

    def can_work(self, project):
        """Return whether the work API of `project` is accessible, and assert that the work page agrees."""
        is_api_open = self.request_hit(project).status_code == 200
        assert is_api_open == (self.get(f"/work/{project.pk}/").status_code == 200)
        return is_api_open

    def is_signed_in(self):
        return self.get("/api/me/").status_code == 200


def get_displayed_secret(response):
    return html.unescape(re.search(r'data-copy="([^"]+)"', response.text)[1])
