"""Each way to install hipjit, built from a copy of the checkout that is then removed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RIGHT = "100001 of 100001 results are right"
RMS = "rms(x, w per column; eps) { x * rsqrt(mean(x*x) + eps) * w }"


def run(*command: str | Path, cwd: Path | None = None, **settings: str) -> str:
    environment = (
        os.environ | {"HIPJIT_DEVICE": "cpu", "HIPJIT_CACHE_DIR": "/dev/null/none"} | settings
    )
    done = subprocess.run(
        list(map(str, command)), cwd=cwd or "/", env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def build_with_cmake(source: Path, folder: Path, *options: str) -> None:
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder)


def check_main_job(command: Path) -> None:
    assert (
        run(command, "run", "x/(1+expf(-x))", "--dtype", "f16", "--values", "1")
        == "0.73095703125\n"
    )
    run(command, "compile", "x/(1+expf(-x))", "--dtype", "f16", "--arch", "gfx90a")
    rows = ("--values", "[1,7],[-4,4]", "--values", "5,10", "--set", "eps=0", "--dtype", "f16")
    assert run(command, "run", RMS, *rows).split() == ["1", "14", "-5", "10"]
    run(command, "compile", RMS, "--dtype", "f16", "--arch", "gfx90a")


@pytest.fixture(scope="module")
def made(root: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A bare git repository, an installed tree that has been moved, and the three packages."""
    place = tmp_path_factory.mktemp("packages")
    checkout, folder = place / "checkout", place / "checkout" / "build"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=root).splitlines():
        if (root / name).exists():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, checkout / name)
    run("git", "init", "-q", "-b", "main", cwd=checkout)
    run("git", "add", "-A", cwd=checkout)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-qm",
        "All",
        cwd=checkout,
    )
    run("git", "clone", "-q", "--bare", checkout, place / "hipjit.git")

    build_with_cmake(checkout, folder)
    run("cmake", "--install", folder, "--prefix", place / "first")
    (place / "first").rename(place / "moved")
    run("cpack", "-B", place, cwd=folder)
    run(sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "-w", place, checkout)
    shutil.rmtree(checkout)
    return place


def test_find_package_builds_the_installed_examples(made: Path, tmp_path: Path) -> None:
    build_with_cmake(
        made / "moved/share/doc/hipjit/examples", tmp_path, f"-DCMAKE_PREFIX_PATH={made}/moved"
    )
    assert RIGHT in run(tmp_path / "first_kernel")


def write_consumer(folder: Path, root: Path, finding: str, library: str) -> None:
    (folder / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.22)
        project(consumer C)
        {finding}
        add_executable(app {root}/examples/first_kernel.c clash.c)
        target_link_libraries(app PRIVATE {library} m)"""
    )
    # The library has functions of these names inside it.
    (folder / "clash.c").write_text("int text_add, map_get, arena_free;\n")


def test_the_static_library(made: Path, root: Path, tmp_path: Path) -> None:
    write_consumer(tmp_path, root, "find_package(hipjit 0.1 REQUIRED)", "hipjit::hipjit_static")
    build_with_cmake(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={made}/moved")
    assert "libhipjit" not in run("ldd", tmp_path / "build/app")
    assert RIGHT in run(tmp_path / "build/app", PATH=f"{made}/moved/bin:{os.environ['PATH']}")


def test_fetch_content(made: Path, root: Path, tmp_path: Path) -> None:
    finding = f"""include(FetchContent)
        set(HIPJIT_COMMAND OFF)
        FetchContent_Declare(hipjit GIT_REPOSITORY file://{made}/hipjit.git GIT_TAG main)
        FetchContent_MakeAvailable(hipjit)"""
    write_consumer(tmp_path, root, finding, "hipjit::hipjit")
    build_with_cmake(tmp_path, tmp_path / "build")
    assert RIGHT in run(tmp_path / "build/app")


@pytest.mark.parametrize("compiler", [["cc", "-std=c11"], ["c++", "-std=c++17", "-xc++"]])
def test_pkg_config_and_the_header_in_both_languages(
    made: Path, tmp_path: Path, compiler: list[str]
) -> None:
    (tmp_path / "app.c").write_text(
        """#define HIPJIT_NO_SHORT_NAMES
        #include <hipjit.h>
        typedef int F32, BOOL;
        int main(void) {
            float x = 3, y = 0;
            return jit_apply(jit_unary("x*x", JIT_F32), &y, &x, 1, NULL) != JIT_OK || y != 9;
        }"""
    )
    flags = run(
        "pkg-config", "--cflags", "--libs", "hipjit", PKG_CONFIG_PATH=f"{made}/moved/lib/pkgconfig"
    )
    run(
        *compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", "app.c", *flags.split(), cwd=tmp_path
    )
    run(tmp_path / "a.out", LD_LIBRARY_PATH=f"{made}/moved/lib")


def test_the_deb(made: Path, tmp_path: Path) -> None:
    (deb,) = made.glob("*.deb")
    assert "libsqlite3-0" in run("dpkg-deb", "--field", deb, "Depends")
    run("dpkg-deb", "--extract", deb, tmp_path)
    check_main_job(tmp_path / "usr/bin/hipjit")
    assert "[libhipjit.so.0]" in run("readelf", "-d", tmp_path / "usr/lib/libhipjit.so")
    for file in ("bin/hipjit", "bin/hipjit-worker", "lib/libhipjit.so"):
        assert bytes(made) not in (tmp_path / "usr" / file).read_bytes()


def test_the_tarball(made: Path, tmp_path: Path) -> None:
    (tarball,) = made.glob("*.tar.gz")
    run("tar", "-xf", tarball, "--strip-components=1", "-C", tmp_path)
    check_main_job(tmp_path / "bin/hipjit")


def test_the_man_page(made: Path) -> None:
    source = made / "moved/share/man/man1/hipjit.1"
    # groff succeeds whatever it warns of.
    assert run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', source) == ""
    page = run("groff", "-man", "-Tascii", "-P-cbou", source)
    assert all(word in page for word in ("prewarm MANIFEST", "--values 1,2,3", "HIPJIT_PACKS"))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pre", "prewarm"),
        ("run x --dt", "--dtype"),
        ("run x --dtype bf", "bf16"),
        ("cache ve", "verify"),
    ],
)
def test_completion(made: Path, line: str, expected: str) -> None:
    script = f"""source {made}/moved/share/bash-completion/completions/hipjit
        COMP_WORDS=(hipjit {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _hipjit hipjit "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    assert run("bash", "-c", script) == expected + "\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(made: Path, tmp_path: Path, source: str) -> None:
    (wheel,) = made.glob("*.whl")
    requirement = wheel if source == "wheel" else f"git+file://{made}/hipjit.git"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-build-isolation",
        "--prefix",
        tmp_path,
        requirement,
    )
    (package,) = tmp_path.glob("**/site-packages/hipjit")
    assert Path(package, "py.typed").exists()
    program = f"""import hipjit, numpy
print(hipjit.__file__, hipjit.unary('relu(x)')(numpy.arange(-1.0, 2)))
print(hipjit.define({RMS!r})(numpy.float16([1, 7]), numpy.float16([5, 10]), eps=0))"""
    output = run(sys.executable, "-c", program, cwd=tmp_path, PYTHONPATH=str(package.parent))
    assert output == f"{package}/__init__.py [0. 0. 1.]\n[ 1. 14.]\n"
    check_main_job(tmp_path / "bin/hipjit")
