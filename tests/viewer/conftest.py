import io
import shutil
import threading

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from physdiff_client.studio.server import Server

PATIENCE_MS = 120_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright's event loop would be in the way of other tests' own."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader", *QUIET])
        yield running
        running.close()


class Tab:
    """A page that notes its errors, and any request for something that is not under its own address."""

    def __init__(self, browser, url, **options):
        self.faults = []
        options = {"viewport": {"width": 800, "height": 600}, "reduced_motion": "reduce"} | options  # starts paused
        self.page = page = browser.new_page(**options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._logged)
        page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or self.faults.append(sent.url))
        page.goto(url)

    def _logged(self, message):
        refusal = "status of 400" in message.text  # how the studio answers bad input
        if message.type in ("error", "warning") and not refusal and "GL Driver Message" not in message.text:
            self.faults.append(message.text)

    def go_to(self, frame):
        self.page.get_by_label("Frame", exact=True).fill(str(frame))
        self.expect_frame(frame)

    def expect_frame(self, frame):
        self.page.wait_for_function("n => document.querySelector('.time').textContent.endsWith(` ${n}`)", arg=frame)

    def picture(self):
        """The 3D view's (rows, columns, 3) colours, without its captions."""
        png = self.page.locator("canvas").screenshot(style=".panes { display: none }")
        return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), dtype=int)

    def body(self):
        """Which of its pixels are the mannequin's: it is wooden, and the floor and the sky are bluish."""
        red, _, blue = self.picture().transpose(2, 0, 1)
        return (red > blue + 15) & (red < blue + 120)


@pytest.fixture
def visit(browser):
    tabs = []

    def open_tab(url, **options):
        tabs.append(Tab(browser, url, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def start_studio(tmp_path):
    """The studios of one test share a folder, as they do across a restart."""
    servers = []

    def start(client):
        servers.append(Server(client, tmp_path / "kept"))
        threading.Thread(target=servers[-1].serve_forever, args=[0.05], daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
