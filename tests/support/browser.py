"""Opens a file in a real browser that has no network."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"width": 375, "height": 667}


@contextmanager
def browsing(path, viewport=None):
    """The page may ask for nothing else, and cause no error or dialog."""
    if (chromium := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_context(offline=True, viewport=viewport or {"width": 1100, "height": 800}).new_page()
        requests, troubles = [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda found: troubles.append(found))
        page.goto(path.as_uri())
        yield page
        assert ([each for each in requests if not each.startswith("data:")], troubles) == ([path.as_uri()], [])
