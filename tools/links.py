"""Fails if a relative link or an anchor in a tracked Markdown file leads nowhere."""

import functools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

CHECKOUT = Path(__file__).resolve().parent.parent
FENCED = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"(`+).+?\1")
HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
LINK = re.compile(r"\]\(<?([^\s)>]+)|^ *\[[^\]^]+\]: +<?([^\s>]+)")


def prose(page: Path) -> str:
    """The page with empty lines in place of its code blocks."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text(encoding="utf-8"))


@functools.cache
def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives to the page's headings."""
    found: set[str] = set()
    for heading in HEADING.findall(prose(page)):
        text = re.sub(r"\]\([^)]*\)", "", heading.strip().lower())
        anchor = first = re.sub(r"[^\w -]", "", text).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found


def links(page: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(prose(page).split("\n"), 1):
        for inline, defined in LINK.findall(CODE.sub("", line)):
            yield number, inline or defined


def fault(page: Path, link: str, tracked: set[Path]) -> str | None:
    url = urlsplit(link)
    if url.scheme or url.netloc:
        return None
    base = CHECKOUT if url.path.startswith("/") else page.parent
    target = (base / unquote(url.path).lstrip("/")).resolve() if url.path else page
    if target not in tracked:
        return "git does not track it" if target.exists() else "there is no such file"
    if url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target):
        return "there is no such heading"
    return None


def main() -> None:
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=CHECKOUT, text=True)
    files = [CHECKOUT / name for name in names.split("\0") if (CHECKOUT / name).is_file()]
    tracked = {*files, *(folder for file in files for folder in file.parents)}
    errors = [
        f"{page.relative_to(CHECKOUT)}:{number}: {link}: {reason}"
        for page in files
        if page.suffix == ".md"
        for number, link in links(page)
        if (reason := fault(page, link, tracked))
    ]
    if errors:
        sys.exit("\n".join(errors))


if __name__ == "__main__":
    main()
