import json
import os
import shutil
import socket
import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest
from playwright.sync_api import sync_playwright

from eddyline.report.desk import Desk
from eddyline.store import Store
from eddyline.web import create_server
from tests.report.states import state, store  # noqa: F401

TOKEN = "a-token-for-the-tests"
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Site:
    def __init__(self, port):
        self.host = f"127.0.0.1:{port}"
        self.link = f"http://{self.host}/#token={TOKEN}"

    def ask(self, path, method="GET", body=None, **headers):
        """The response, with its `content`. A header of None is left out."""
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"} | headers
        given = {name: value for name, value in headers.items() if value is not None}
        with closing(HTTPConnection(self.host, timeout=120)) as connection:
            connection.request(method, path, body and json.dumps(body), given)
            response = connection.getresponse()
            response.content = response.read().decode()
        if response.content and "json" in response.headers["Content-Type"]:
            response.content = json.loads(response.content)
        return response


@pytest.fixture
def site(state):  # noqa: F811
    with Store(state) as served, socket.create_server(("127.0.0.1", 0)) as listener:
        server = create_server(Desk(served), TOKEN)
        thread = threading.Thread(target=server.run, args=[[listener]])
        site = Site(listener.getsockname()[1])
        thread.start()
        yield site
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, site):
    """One that fails its test on an error, a dialog, a breach of policy or a request elsewhere."""
    faults = []

    def on_request(request):
        if not request.url.startswith((f"http://{site.host}/", "file:", "data:")):
            faults.append(request.url)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("request", on_request)
        page.on("dialog", faults.append)
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        yield page
    assert not faults
