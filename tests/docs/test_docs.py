"""The manual's code prints what it says, its links lead somewhere, and the examples work."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
Run = Callable[..., list[str]]


def blocks(language: str) -> list[object]:
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)
        )
    ]


def promised(code: str) -> list[str]:
    return re.findall(r"prints: (.*?)(?: \*/)?$", code, re.M)


@pytest.fixture
def run(build: Path, tmp_path: Path) -> Run:
    def run(*command: str | Path, check: bool = True) -> list[str]:
        settings = {
            "PATH": f"{build}:{os.environ['PATH']}",
            "PYTHONPATH": str(build / "python"),
            "HIPJIT_DEVICE": "cpu",
        }
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.splitlines()

    return run


@pytest.mark.parametrize("session", blocks("console"))
def test_console(run: Run, session: str) -> None:
    for step in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, *expected = step.splitlines()
        assert run("sh", "-c", command, check=False) == expected


@pytest.mark.parametrize("code", blocks("python"))
def test_python(run: Run, root: Path, code: str) -> None:
    python = root / ".deps" / ("torch" if "import torch" in code else "venv") / "bin" / "python"
    if not python.exists() and not os.environ.get("CI"):
        pytest.skip("it needs PyTorch")
    assert promised(code) and run(python, "-c", code) == promised(code)


# What the manual's fragments of C take for granted.
FRAGMENT = """#include <hipjit.h>
#include <stdio.h>
int n = 4;
void *stream, *total, *x;
int main(void) {
    void *in = jit_alloc(64), *out = jit_alloc(64);
    { %s }
    return jit_free(in) || jit_free(out);
}
"""


@pytest.mark.parametrize("code", blocks("c"))
def test_c(run: Run, root: Path, build: Path, tmp_path: Path, code: str) -> None:
    whole = "int main" in code
    (tmp_path / "doc.c").write_text(
        code if whole else FRAGMENT % re.sub("#include <hipjit.h>", "", code)
    )
    run(
        "cc",
        "-std=c11",
        "-Werror",
        "doc.c",
        f"-I{root}/include",
        f"-L{build}",
        "-lhipjit",
        f"-Wl,-rpath,{build}",
    )
    assert run("./a.out") == promised(code)


def anchors(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page: Path) -> None:
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
    assert page.parent == ROOT or f"docs/{page.name}" in (ROOT / "README.md").read_text()


def test_every_setting_is_documented(root: Path) -> None:
    variables = re.findall(r'"(HIPJIT_\w+)"', (root / "src/base/settings.h").read_text())
    assert re.findall(r"^\| `(HIPJIT_\w+)`", (root / "docs/cli.md").read_text(), re.M) == variables


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("build/examples/first_kernel", r"100001 of 100001 results are right, on \S+"),
        ("build/examples/gated_f8", "0 0.75 1.75 7\n-2.75 -2.5 40 448"),
        ("build/examples/training_step", "0.385 0.668 2.042 3.004"),
        ("examples/shared_daemon.sh", '2 5 10 17 26 37 50 65\n"compiles": *1'),
        (
            "examples/deploy.sh",
            r"f16 +gelu\(x\)\n-0.15869140625\n0\n0.84130859375\nmish was not prewarmed",
        ),
    ],
)
def test_examples(run: Run, root: Path, example: str, expected: str) -> None:
    assert re.fullmatch(expected, "\n".join(run(root / example)))


def test_the_hip_example(build: Path) -> None:
    done = subprocess.run([build / "examples/hip_graph"], capture_output=True, text=True)
    if not os.path.exists("/dev/kfd"):
        assert "hipMalloc" in done.stderr
        pytest.skip("it was built and started, but needs an AMD GPU")
    assert done.stdout == "15 23 31 39\n", done.stderr


def test_the_demo(root: Path) -> None:
    output = subprocess.check_output([root / "scripts/demo"], text=True)
    assert re.search(
        r"gfx\S+\): compiled in.*gfx\S+\): cache hit in.*100001 of 100001", output, re.S
    )
