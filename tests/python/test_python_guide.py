import re
import runpy
from pathlib import Path

GUIDE = Path(__file__).resolve().parents[2] / "docs/python.md"


def test_the_snippets_run_in_order(tmp_path):
    snippets = re.findall(r"^```python\n(.*?)^```", GUIDE.read_text(), re.DOTALL | re.MULTILINE)
    assert snippets
    script = tmp_path / "guide.py"
    script.write_text("\n".join(snippets))
    runpy.run_path(str(script))
