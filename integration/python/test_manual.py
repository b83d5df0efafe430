# REQUIRES: all, flang, eigen
# RUN: %pytest %s
"""The Python of the manual and of the benchmark, with all frameworks in one process."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))
from integration.manual.Inputs.pages import blocks, pages  # noqa: E402

PAGES = [page for page in pages() if any(block.language == "python" for block in blocks(page))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    script = ""
    for block in blocks(page):
        if block.language == "python":
            script += block.code
        elif name := re.match(r"(?://|!|;) (\w+\.\w+)\n", block.code):
            Path(name[1]).write_text(block.code)
    # TensorFlow and MindSpore read the source of functions.
    Path("page.py").write_text(script)
    runpy.run_path(str(tmp_path / "page.py"), run_name="__main__")
    claims = re.findall(r"print\(.*  # ([^;\n]*)", script)
    assert claims
    assert capsys.readouterr().out.split() == " ".join(claims).split()


def test_benchmark(monkeypatch, capsys):
    """It fails unless each way agrees with the closed form."""
    monkeypatch.setattr(sys, "argv", ["benchmark", "--quick"])
    runpy.run_module("benchmarks.python", run_name="__main__")
    assert len(re.findall(r"^(lstm|gmm) .* ms", capsys.readouterr().out, re.MULTILINE)) == 10
