"""The recipes on the cookbook's page. Run as a program, it prints their manifest."""

import re
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/cookbook.md"
HEADER = """\
# The recipes of docs/cookbook.md, and their gradients:
#
#     hipjit prewarm manifests/cookbook.txt --arch gfx942 -o cookbook.pack
#
# `python3 tests/cookbook/recipes.py` writes this file from that page.
"""


@dataclass
class Recipe:
    text: str

    def note(self, name):
        found = re.search(rf"# {name}: (.*)", self.text)
        return found[1] if found else ""

    def manifest_lines(self):
        line = " ".join(re.sub("#.*", "", self.text).split())
        types = self.note("types") or ("f16,bf16" if ": T" in line else "")
        gradients = self.note("gradients")
        forms = [line, f"backward[{gradients}] {line}"] if gradients else [line]
        return [f"{types} {form}".strip() for form in forms]


RECIPES = {
    text.split("(")[0]: Recipe(text)
    for block in re.findall(r"^```hipjit\n(.*?)\n```", PAGE.read_text(), re.S | re.M)
    for text in block.split("\n\n")
}


def manifest():
    return "\n".join([HEADER, *(line for r in RECIPES.values() for line in r.manifest_lines()), ""])


if __name__ == "__main__":
    print(manifest(), end="")
