"""Reads a page's forms and sends them as a browser would, CSRF token and all."""

from dataclasses import dataclass
from urllib.parse import urlencode, urljoin

import lxml.html
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.test.client import MULTIPART_CONTENT

from tests import world
from tests.two_factor import two_factor_client


def browser_of(user=None, *, two_factor=False):
    signed_in = two_factor_client if two_factor else world.browser_of
    client = signed_in(user) if user else Client()
    client.handler.enforce_csrf_checks = True
    return client


@dataclass
class Button:
    client: Client
    page: str
    element: lxml.html.HtmlElement
    form: lxml.html.FormElement

    @property
    def label(self):
        return self.element.text_content().strip()

    def press(self, follow=False, **typed):
        """Bytes are sent as a file."""
        data = {}
        for name, value in self.form.form_values():
            data.setdefault(name, []).append(value)
        if name := self.element.get("name"):
            data[name] = self.element.get("value", "")
        for name, value in typed.items():
            data[name] = SimpleUploadedFile("a.csv", value) if isinstance(value, bytes) else value
        url, origin = urljoin(self.page, self.form.get("action")), "http://testserver"
        kind = MULTIPART_CONTENT
        if self.form.get("enctype") != "multipart/form-data":
            data, kind = urlencode(data, doseq=True), "application/x-www-form-urlencoded"
        return self.client.post(url, data, kind, follow=follow, HTTP_REFERER=origin + self.page)


def buttons_on(response):
    """Each button that sends a POST form."""
    page, path = lxml.html.fromstring(response.content), response.wsgi_request.get_full_path()
    for element in page.xpath("//button[not(@disabled) and not(@type='button')]"):
        forms = page.xpath("//form[@id=$id]", id=element.get("form", ""))
        for form in forms or element.iterancestors("form"):
            if form.method == "POST":
                yield Button(response.client, path, element, form)


def button(client, path, label):
    return next(each for each in buttons_on(client.get(path, follow=True)) if each.label == label)
