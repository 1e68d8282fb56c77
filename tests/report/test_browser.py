"""The page in a real browser. Every test also fails on a console error or a request to anywhere else."""

import csv
import io
import math
import os

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from curvstream import replay
from curvstream.outputs.folder import write_folder
from tests.live import HOUR, SCANNER, START, Daemon, as_lines, office
from tests.report.records import BLANK, results, window

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=60_000)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ODD_NAMES = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(1)</script><!--",
    "=HYPERLINK(\"x\",'y')",
    "@SUM(1)",
    "a;+1,-2",
    "{{ 7 * 7 }} &amp; é",
]


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        chromium = program(os.environ.get("CHROMIUM", "chromium"))
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    pages, faults = [], []

    def load(url, **options):
        pages.append(page := browser.new_page(permissions=["clipboard-read", "clipboard-write"], **options))
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(url.split("#")[0]) or faults.append(request.url))
        page.goto(url)
        return page

    yield load
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def show(visit, tmp_path):
    def write_and_load(found, timezone="UTC", anchor="", **options):
        write_folder(tmp_path, found, timezone)
        return visit((tmp_path / "report.html").as_uri() + anchor, **options)

    return write_and_load


@pytest.fixture(scope="module")
def scan():
    return replay(pl.DataFrame(office(64, scans=[40]))).results


def hours_shown(page):
    return [(float(end) - START) / HOUR for end in page.locator("#charts").get_attribute("data-range").split()]


def drag(page, first, last):
    chart = page.locator("#score .u-over")
    width = chart.bounding_box()["width"]
    chart.hover(position={"x": first * width, "y": 40})
    page.mouse.down()
    for share in (first + last) / 2, last:
        chart.hover(position={"x": share * width, "y": 40})
    page.mouse.up()


def test_an_analyst_opens_an_incident_and_zooms(show, scan):
    page = show(scan)
    expect(page.locator(".lead")).to_contain_text(SCANNER)
    page.locator(".lead a").click()
    expect(page.locator("[open] td.host").first).to_have_text(SCANNER)
    before, after = page.locator("[open] .picture svg").all()
    expect(after.locator("line.suspect")).not_to_have_count(0)
    assert before.locator("line").count() and not before.locator("line.suspect").count()

    assert hours_shown(page) == [0, 64]
    drag(page, 0.5, 0.75)
    assert hours_shown(page) == pytest.approx([32, 48], abs=0.2)
    page.locator("#traffic .u-over").hover(position={"x": 1, "y": 40})
    expect(page.locator("#moment")).to_have_text("Window to 2023-11-16 09:00")
    expect(page.locator("#traffic .readout")).to_contain_text("600 flows")
    page.locator("#traffic .u-over").dblclick()
    assert hours_shown(page) == [0, 64]


def test_all_can_be_done_by_keyboard(show, scan):
    page = show(scan)

    def press(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {selector}")

    press("summary")
    press(".locate")
    expect(page.locator("#moment")).to_have_text("Window to 2023-11-16 17:00")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#moment")).to_have_text("Window to 2023-11-16 16:00")
    page.keyboard.press("0")
    page.keyboard.press("+")
    first, last = hours_shown(page)
    assert last - first == 32 and first < 40 < last


def test_odd_host_names_stay_text_in_the_page_and_in_a_spreadsheet(show):
    edges = [{"src": name, "dst": "a\u202eb\n", "port": None, "suspect": True} for name in ODD_NAMES]
    hosts = [{"host": name, "reason": name, "landmark": None, "blamed": True} for name in ODD_NAMES]
    target = {"host": "a\u202eb\n", "landmark": None, "blamed": False}
    alert = {"summary": ODD_NAMES[1], "hosts": hosts, "edges": edges}
    page = show(
        results(map(window, range(9)), alert | {"picture": BLANK | {"hosts": [*hosts, target], "after": edges}})
    )
    page.locator("summary").click()
    expect(page.locator(".what")).to_have_text(ODD_NAMES[1])
    expect(page.locator(".listing").first.locator("td.host")).to_have_text(ODD_NAMES)
    expect(page.locator(".picture svg").first.locator("title")).to_have_text(ODD_NAMES[::-1])
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)

    safe = [*ODD_NAMES[:2], f"'{ODD_NAMES[2]}", "'@SUM(1)", "a;'+1,'-2", ODD_NAMES[5]]
    with page.expect_download() as saving:
        page.locator(".save").first.click()
    rows = list(csv.reader(io.StringIO(saving.value.path().read_text(encoding="utf-8-sig"))))
    assert saving.value.suggested_filename == "hosts-id0.csv"
    assert rows == [["Rank", "Host", "Reason"], *([str(rank), name, name] for rank, name in enumerate(safe, 1))]

    page.locator(".copy").last.click()
    expect(page.locator(".copy").last).to_have_text("Copied")
    copied = list(csv.reader(io.StringIO(page.evaluate("navigator.clipboard.readText()"))))
    assert copied[1:] == [[name, r"a\u202eb\n", ""] for name in safe]


def test_landmarks_are_drawn_at_their_distances(show):
    arc = [(at, at**2 / 9) for at in (-4, -3, -1, 0, 2, 4)]
    ring = [(3 * math.cos(at), 3 * math.sin(at)) for at in range(6)]
    before, after = ([[math.dist(a, b) for b in points] for a in points] for points in (arc, ring))
    picture = {"landmarks": [{"host": "a", "size": 5}] * 6, "distances_before": before, "distances_after": after}
    page = show(results(map(window, range(9)), {"picture": BLANK | picture}), anchor="#incident-id0")
    expect(page.locator("circle.landmark")).to_have_count(12)
    drawn = page.locator("circle.landmark").evaluate_all(
        "all => all.map(c => [c.cx.baseVal.value, c.cy.baseVal.value])"
    )
    scale = math.dist(drawn[0], drawn[5]) / 8
    for points, wanted in (drawn[:6], before), (drawn[6:], after):
        for point, row in zip(points, wanted, strict=True):
            assert [math.dist(point, other) / scale for other in points] == pytest.approx(row, abs=0.1)


@pytest.mark.parametrize(
    ("start", "timezone", "spelt"),
    [(56 * 86400 + 13 * HOUR, "Asia/Tokyo", "day 57, 14:00"), (START, "Asia/Kolkata", "2023-11-15 06:30")],
)
def test_times_are_the_feeds_and_not_the_browsers(show, start, timezone, spelt):
    page = show(results([window(0, start)]), timezone, timezone_id="America/Lima")
    expect(page.locator("#moment")).to_contain_text(spelt)
    expect(page.locator(".span")).to_contain_text(spelt)


def test_a_year_of_windows_fits_a_phone_in_both_themes(show):
    year = [window(number, curvature=None if number % 9 else 0.5) for number in range(8760)]
    alerts = [{"hosts": [{"host": "x" * 250, "reason": "y" * 250}], "summary": "z" * 250}] * 20
    page = show(results(year, *alerts, feed=["gap"]), viewport={"width": 360, "height": 700}, color_scheme="dark")
    page.get_by_text("Show all 20").click()
    page.locator("summary").last.click()
    page.get_by_label("Zoom in").click()
    assert hours_shown(page) == pytest.approx([4380, 8760], abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_text("Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_the_live_page_follows_the_feed_and_keeps_the_readers_place(visit, tmp_path):
    log, flows = tmp_path / "flows.jsonl", office(50, scans=[40])
    log.touch()

    def feed(first, last):
        with log.open("ab") as file:
            file.writelines(as_lines(flow for flow in flows if first <= (flow["time"] - START) / HOUR < last))
        daemon.wait(lambda: len(daemon.records("windows")) == last - 1)

    with Daemon(tmp_path, f"tail:{log}", token="secret").start().ready() as daemon:
        page = visit(f"http://127.0.0.1:{daemon.port}/", http_credentials={"username": "", "password": "secret"})
        expect(page.locator("h1")).to_have_text("Waiting for the first window")
        feed(0, 42)
        expect(page.locator("h1")).to_have_text("1 open incident")
        page.locator("summary").first.click()
        drag(page, 0.25, 0.5)
        zoomed = hours_shown(page)
        assert zoomed == pytest.approx([10.25, 20.5], abs=0.2)
        feed(42, 50)
        expect(page.locator("h1")).to_have_text("No open incident")
        expect(page.locator("[open] line.suspect")).not_to_have_count(0)
        assert hours_shown(page) == zoomed
        page.close()
