"""`python -m validation [NAME...]` rewrites those sections of docs/validation.md, or all.

Each module's `section(figures)` returns Markdown that starts with its heading, and saves its
figures in the folder that it is given.
"""

import importlib
import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

DOCS = Path(__file__).resolve().parents[1] / "docs"
SECTIONS = (
    "complex_traits",
    "network_ablation",
    "pqtl",
    "sumdag_paper",
    "pathways",
    "pathways_real",
    "raw_files",
    "mr",
    "coloc",
)
INTRODUCTION = """# Accuracy

`make validate` writes this page, from public GWAS data and from simulations. Each section says
which it uses. [Testing](testing.md) says where the data come from.
"""


def main() -> None:
    page = DOCS / "validation.md"
    (DOCS / "figures").mkdir(exist_ok=True)
    for name in sys.argv[1:] or SECTIONS:
        fresh = importlib.import_module(f"validation.{name}").section(DOCS / "figures")
        _rewrite(page, {name: fresh})


def _rewrite(page: Path, fresh: dict[str, str]) -> None:
    parts = page.read_text().split("\n<!-- ")[1:] if page.exists() else []
    sections = dict(part.split(" -->\n", 1) for part in parts) | fresh
    body = (
        f"\n<!-- {name} -->\n{sections[name].strip()}\n" for name in SECTIONS if name in sections
    )
    page.write_text(INTRODUCTION + "".join(body))


if __name__ == "__main__":
    main()
