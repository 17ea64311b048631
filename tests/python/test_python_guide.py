import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/sparse.md"])
def test_the_snippets_run_in_order(page, tmp_path):
    text = (ROOT / page).read_text()
    snippets = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert snippets
    script = tmp_path / "guide.py"
    script.write_text("\n".join(snippets))
    runpy.run_path(str(script))
