import os
import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait


@pytest.fixture(scope="package")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "window-size=1200,900", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def download_all(browser, tmp_path):
    """Clicks every download link of the open page, and returns what was saved, by file name."""
    folder = tmp_path / "downloaded"
    folder.mkdir()
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})

    def download_all():
        for link in browser.find_elements("css selector", "a[download]"):
            path = folder / link.get_attribute("download")
            link.click()
            time.sleep(0.15)  # Chromium drops any download past the tenth in a second.
            WebDriverWait(path, 10, 0.02).until(lambda path: path.exists() and not [*folder.glob("*.crdownload")])
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    return download_all
