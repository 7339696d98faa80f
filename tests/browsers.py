"""Chromium and Firefox behind one small interface. Playwright cannot drive a stock Firefox, so Marionette does."""

import json
import shutil
import time
from contextlib import contextmanager

import pytest

READY = "!document.querySelector('.chart:not([data-drawn]), .lookup[hidden]')"


class Browser:
    def open(self, path, width=1200):
        self.load(path.as_uri(), width)
        self.wait(READY)

    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not self.js(condition):
            assert time.monotonic() < deadline and not self.complaints()
            time.sleep(0.03)

    def texts(self, selector):
        return self.js(f"[...document.querySelectorAll({json.dumps(selector)})].map(one => one.textContent.trim())")

    def set(self, selector, value):
        field = f"document.querySelector({json.dumps(selector)})"
        events = "['input', 'change'].map(kind => new Event(kind, {bubbles: true}))"
        self.js(f"({field}.value = {json.dumps(value)}, {events}.map(event => {field}.dispatchEvent(event)))")

    def look_up(self, typed, stage=None):
        """The cells of the state's row."""
        if stage is not None:
            self.set("section > .lookup [type=number]", stage)
        self.set("section > .lookup [type=search]", typed)
        return self.texts("section > .lookup .shown > :first-child td")


class Chromium(Browser):
    def __init__(self, browser):
        self.browser, self.page = browser, None

    def load(self, url, width, **options):
        if self.page:
            self.page.close()
        self.page, self.seen = self.browser.new_page(viewport={"width": width, "height": 800}, **options), []
        self.page.on("console", lambda message: self.seen.append(message.text))
        self.page.on("pageerror", self.seen.append)
        self.page.on("request", lambda request: request.url == url or self.seen.append(request.url))
        self.page.goto(url)

    def js(self, expression):
        return self.page.evaluate(expression)

    def complaints(self):
        return self.seen


class Firefox(Browser):
    """Its window is no narrower than 500 pixels."""

    def __init__(self, session):
        self.session = session

    def load(self, url, width):
        self._console("reset()")
        self.session.set_window_rect(width=max(width, 500), height=800)
        self.session.navigate(url)

    def js(self, expression):
        return self.session.execute_script(f"return {expression}")

    def complaints(self):
        messages = self._console("getMessageArray().map(one => one.message)")
        return [message for message in messages if "file://" in message and "Error" in message]

    def _console(self, call):
        with self.session.using_context("chrome"):
            return self.session.execute_script(f"return Services.console.{call}")


def _installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on the PATH")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = _installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as driver:
        yield Chromium(driver.chromium.launch(executable_path=program))


@contextmanager
def firefox(folder):
    from marionette_driver.marionette import Marionette

    program, options = _installed("firefox-esr", "firefox"), ["-remote-allow-system-access"]
    session = Marionette(
        bin=program, headless=True, port=0, workspace=str(folder), gecko_log=str(folder / "log"), app_args=options
    )
    session.start_session()
    try:
        yield Firefox(session)
    finally:
        session.quit()
        session.cleanup()
