# RUN: %python %s %root
"""Every link in the docs leads to a file and a heading, and every page is linked and tried."""

import os
import re
import sys
from pathlib import Path

root = Path(sys.argv[1]).resolve()
readme = root / "README.md"
pages = [*root.glob("docs/*.md"), *root.glob("docs/guide/*.md"), *root.glob("docs/reference/*.md")]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    targets = re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, name) for file, name in targets]


faults = [
    f"{page} links to {target}#{anchor}"
    for page in [readme, *pages]
    for target, anchor in links(page)
    if not target.exists() or (anchor and anchor not in anchors(target))
]
listed = {target for target, _ in links(readme)}
faults += [f"the README does not list {page}" for page in pages if page not in listed]
faults += [
    f"no test follows {page}"
    for page in root.glob("docs/guide/*.md")
    if not Path(__file__).with_name(f"{page.stem}.test").exists()
]

# Comments and messages name pages too.
for top in ["crates", "dialects", "test", "tools", "xtask"]:
    for folder, inner, files in os.walk(root / top):
        inner[:] = [name for name in inner if name != "target"]
        for file in (Path(folder, name) for name in files):
            named = re.findall(r"\bdocs/[\w/-]+\.md", file.read_text(encoding="latin-1"))
            faults += [f"{file} names {page}" for page in named if not (root / page).exists()]

assert pages and not faults, "\n".join(["", *faults])
