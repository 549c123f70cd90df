"""The pages' examples work, their links lead somewhere, and the API reference is current."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from examples import PAGES, ROOT, blocks

RUN = ("sh", "python")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_names_its_language(page):
    lines = [block.line for block in blocks(page, "", "bash", "shell", "py", "c++")]
    assert not lines, "fence it as sh, python, cpp or text; see tests/usage/examples.py"


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, *RUN)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, samples, folder, monkeypatch):
    # The tests' own server stands in for the one that a reader starts.
    (folder / "build/bin").mkdir(parents=True)
    (folder / "build/bin/pointserve").symlink_to(shutil.which("pointserve"))
    (folder / "build/bin/pointserve-server").symlink_to(shutil.which("true"))
    (folder / "models").symlink_to(samples / "models")
    session = {}
    for block in blocks(page, *RUN):
        code = re.sub(r"#.*", "", block.code)
        assert not re.search(r":\d{4}|--server|^ *(sudo|pointserve-server) ", code, re.MULTILINE), (
            f"line {block.line} must use the tests' server, or be marked as manual"
        )
        if block.fence == "sh":
            subprocess.run(["bash", "-exc", block.code], check=True)
        else:
            exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), session)  # noqa: S102


def test_the_cpp_examples_compile(samples):
    """Each as the body of a function, among the variables of example_context.hpp."""
    database = Path(shutil.which("pointserve")).parents[1] / "compile_commands.json"
    if not database.exists():
        pytest.skip(f"skipped: there is no {database}")
    entry = next(
        e for e in json.loads(database.read_text()) if e["file"].endswith("examples/sensor.cpp")
    )
    compiler = shlex.split(entry["command"].partition(" -o ")[0])

    examples = [block for page in PAGES for block in blocks(page, "cpp")]
    assert examples
    source = '#include "tests/usage/example_context.hpp"\n'
    for number, block in enumerate(examples):
        source += f'void example_{number}() {{\n#line {block.line} "{block.page}"\n{block.code}}}\n'
    command = [*compiler, "-w", "-fsyntax-only", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, cwd=entry["directory"], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_is_current():
    is_current = (
        runpy.run_path(str(ROOT / "docs/generate_api.py"))["page"]()
        == (ROOT / "docs/api.md").read_text()
    )
    assert is_current, "run build/venv/bin/python docs/generate_api.py"
