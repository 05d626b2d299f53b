import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

from leakmatrix.model.results import Run
from leakmatrix.render.outputs import write_reports


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        program = next(filter(None, map(shutil.which, names)), None)
        if program is None:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser: Browser, tmp_path: Path) -> Iterator[Callable[..., Page]]:
    """Opens a run's page from a file. The test fails if the page logs an error or asks for anything else."""
    complaints: list[str] = []

    def show(run: Run, earlier: Sequence[Run] = (), *, link: str = "", **options: Any) -> Page:
        url = write_reports(run, tmp_path, earlier).as_uri()
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or complaints.append(request.url))
        page.goto(f"{url}#{link}" if link else url)
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert complaints == []
