"""Runs the sandbox form of docs/tutorial.md inside `cfn-eks sandbox --`, and checks its output.

A `yaml` block that begins with `# NAME` is saved under that name. In a `console` block, a line
that begins with `$ ` is run, and must print the lines that follow it. Other blocks are not run.
"""

import difflib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/tutorial.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w.-]+)\n")
PROMPT = re.compile(r"^\$ ", re.MULTILINE)
# What differs from run to run. The width of a column follows from that of a time.
VARYING = {
    r"\b(\d+m)?\d+(\.\d)?s\b|\b\d+m\b": "TIME",
    r"(?<=\w)-[a-z0-9]{6,10}-[a-z0-9]{5}\b": "-POD",
    r"(?m)^ +(?=TIME)": "",
    r"(?<=\S) {2,}": "  ",
}
TIMEOUT_SECONDS = 120


def comparable(output: str) -> list[str]:
    for pattern, replacement in VARYING.items():
        output = re.sub(pattern, replacement, output)
    return output.splitlines()


def check(command: str, shown: str, folder: Path) -> None:
    print(f"$ {command}", flush=True)
    printed = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    ).stdout
    difference = difflib.unified_diff(
        comparable(shown), comparable(printed), "the page", "this run", lineterm=""
    )
    if lines := list(difference):
        sys.exit("\n".join([f"error: {PAGE.name} shows other output for that command", *lines]))


def main() -> None:
    # Without a sandbox, the page's commands would go to the user's own cluster and account.
    if "CFN_EKS_CHARTS" not in os.environ:
        sys.exit("error: run it as `cfn-eks sandbox -- python3 tools/tutorial.py`")
    os.environ.pop("CLICOLOR_FORCE", None)
    checked = 0
    with tempfile.TemporaryDirectory() as scratch:
        for language, text in BLOCK.findall(PAGE.read_text(encoding="utf-8")):
            if language == "yaml" and (name := FILE_NAME.match(text)):
                Path(scratch, name[1]).write_text(text, encoding="utf-8")
            elif language == "console":
                before, *steps = PROMPT.split(text)
                if before:
                    sys.exit(f"error: {PAGE.name} has output without a command:\n{before}")
                for step in steps:
                    command, _, shown = step.partition("\n")
                    check(command, shown, Path(scratch))
                    checked += 1
    if not checked:
        sys.exit(f"error: {PAGE.name} has no command to run")
    print(f"All {checked} commands print what {PAGE.name} shows.")


if __name__ == "__main__":
    main()
