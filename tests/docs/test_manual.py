"""The manual's commands and examples are run as they are written. Blocks marked `console` are set-up, and are not."""

import doctest
import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from curvstream.outputs.report.glossary import SIGNALS
from curvstream.settings.load import load_settings
from tests.live import get, records
from tests.services import free_port, wait_until

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted((ROOT / "curvstream").rglob("*.py"))
    if ">>>" in file.read_text()
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def follow(page, folder):
    """Run a page's commands, as in an activated environment. One that serves is stopped once it shows an incident."""
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for block in blocks(page, "sh"):
        if "--serve" not in block:
            done = subprocess.run(["sh", "-ec", block], cwd=folder, env=variables, capture_output=True, text=True)
            assert done.returncode == 0, f"{block}\n{done.stderr}"
            continue
        port = free_port()
        server = subprocess.Popen([*shlex.split(block), "--listen", f"127.0.0.1:{port}"], cwd=folder, env=variables)
        try:
            wait_until(lambda server=server, port=port: server.poll() or "summary" in get(port, "/api/alerts")[1], 300)
            assert "<details" in get(port, "/")[1]
            server.send_signal(signal.SIGINT)
            assert server.wait(120) in (0, 130)
        finally:
            server.kill()


def test_the_tutorial_does_what_it_says(tmp_path):
    def alerts(folder):
        return records(tmp_path / folder / "alerts.jsonl")

    def blamed(folder):
        return {entry["host"] for alert in alerts(folder) for entry in alert["hosts"][:1]}

    follow(DOCS / "tutorial.md", tmp_path)
    uploader, camera = (line.rpartition(",")[2] for line in (tmp_path / "sim/labels.csv").read_text().split()[1:])
    assert uploader in blocks(DOCS / "tutorial.md", "text")[0]
    assert blamed("out") >= {uploader, camera}
    assert blamed("quieter") == blamed("out") - {uploader}
    assert "gap" in {event["kind"] for event in records(tmp_path / "out/feed.jsonl")}
    assert alerts("week1") + alerts("week2") == alerts("out")

    fields = {field for file in (tmp_path / "out").glob("*.jsonl") for record in records(file) for field in record}
    assert not {field for field in fields if f"`{field}`" not in (DOCS / "outputs.md").read_text()}


def test_the_readme_finds_the_attack_in_the_sample_log(tmp_path):
    (tmp_path / "replay_data").symlink_to(ROOT / "replay_data")
    follow(ROOT / "README.md", tmp_path)
    assert records(tmp_path / "out/alerts.jsonl")
    assert (tmp_path / "out/report.html").exists()


def test_the_python_page():
    failed, tried = doctest.testfile(str(DOCS / "python.md"), module_relative=False, encoding="utf-8")
    assert tried and not failed


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    failed, tried = doctest.testmod(import_module(module))
    assert tried and not failed


def test_the_settings_page_is_current():
    current = runpy.run_path(ROOT / "scripts/settings_page.py")["page"]()
    assert (DOCS / "settings.md").read_text() == current, "run: python scripts/settings_page.py"


def test_settings_files_in_the_manual_are_valid(tmp_path):
    for block in (block for page in PAGES for block in blocks(page, "toml")):
        (tmp_path / "example.toml").write_text(block)
        assert load_settings({}, tmp_path / "example.toml").model_fields_set


def test_the_runbook_covers_every_rule_and_signal():
    [group] = yaml.safe_load((ROOT / "deploy/prometheus/rules.yml").read_text())["groups"]
    links = {rule["annotations"]["runbook"] for rule in group["rules"]}
    assert links <= {f"docs/runbook.md#{anchor}" for anchor in anchors(DOCS / "runbook.md")}
    assert set(re.findall(r"^\| `(\w+)`", (DOCS / "runbook.md").read_text(), re.M)) == set(SIGNALS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
