"""An installation that has been moved, as its users and their build systems meet it."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from support.manual import dead_links
from support.tools import BUILD, ROOT, Report, require, run

VERSION = re.search(r"VERSION ([\d.]+) LANGUAGES", (ROOT / "CMakeLists.txt").read_text())[1]
CONSUMER = Path(__file__).with_name("consumer")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def commands(strait, *words):
    """Every command and subcommand, with its help."""
    text = run(strait, *words, "--help").stdout
    yield words, text
    if "COMMAND [--help]" in text:
        for name in re.findall(r"^  (\w+)  ", text, re.MULTILINE):
            yield from commands(strait, *words, name)


def test_nothing_names_the_source_the_build_or_the_first_prefix(tree):
    for path in tree.rglob("*"):
        assert path.exists() and path.resolve().is_relative_to(tree), path
        if path.is_file() and "docs" not in path.parts:
            for folder in (f"{ROOT}/", str(tree.with_name("first"))):
                assert folder.encode() not in path.read_bytes(), path


def test_every_link_of_the_installed_manual_resolves(tree):
    pages = list((tree / "share/doc/strait").rglob("*.md"))
    assert len(pages) > 20
    assert [(page.name, link) for page in pages for link in dead_links(page)] == []


def test_it_records_with_its_own_probes_under_every_name(tree):
    Path("link").symlink_to(tree / "bin/strait")
    for name, *words in (("./link", "run"), (tree / "libexec/strait/compat/rocprof-sys-run",)):
        maps = run(name, *words, "--", "cat", "/proc/self/maps").stdout
        assert {Path(file).parent for file in re.findall(r"/\S*libstrait-\S*", maps)} == {tree / "lib/strait"}


def check_consumer(program, tree, env=None):
    output = run(tree / "bin/strait", "run", "-o", "out", "--", program, env=env).stdout
    assert [Path(file).resolve().parent for file in output.split()] == [tree / "lib"] * 2
    assert Report("out").calls(0)["consumer"][0] == 1


def test_find_package(tree):
    run("cmake", "-S", CONSUMER, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tree}")
    assert f"strait {VERSION}" in run("ninja", "-C", "build").stdout
    check_consumer("build/consumer", tree)


@pytest.mark.parametrize("wish, reason", [("99", "compatible"), ("COMPONENTS cache teleport", "'teleport'")])
def test_find_package_refuses_what_it_is_not(tree, wish, reason):
    Path("CMakeLists.txt").write_text(f"project(p NONE)\nfind_package(Strait {wish} REQUIRED)\n")
    assert reason in run("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tree}", ".", status=1).stderr


def test_pkg_config(tree):
    names = [f"strait-{header.stem}" for header in (ROOT / "include/strait").glob("*.h")]
    env = {"PKG_CONFIG_PATH": f"{tree}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{tree}/lib"}
    assert set(run("pkg-config", "--modversion", *names, env=env).stdout.split()) == {VERSION}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", *names, env=env).stdout)
    run("gcc", CONSUMER / "consumer.c", "-o", "consumer", *flags, "-ldl")
    check_consumer("./consumer", tree, env)


def test_each_command_has_a_man_page_with_every_word_of_its_help(tree):
    require(shutil.which("groff"), "groff")
    pages = {}
    for words, text in commands(tree / "bin/strait"):
        name = "-".join(("strait", *words))
        page = run(
            "groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=900n", tree / f"share/man/man1/{name}.1"
        )
        assert page.stderr == ""
        pages[name] = page.stdout
        text = text[text.index("usage:") :].replace("`", "")
        assert set(text.split()) - set(page.stdout.split()) <= {"usage:", "example:"}, name
    assert {"strait-cache-warm", "strait-kernel-analyze"} < set(pages)
    assert set(pages) == {path.stem for path in (tree / "share/man/man1").iterdir()}
    settings = re.findall(r"^\| `(STRAIT_\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert settings and set(settings) <= set(pages["strait-settings"].split())


def complete(tree, line):
    script = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
                $(complete -p strait | grep -o '_strait'); echo "${COMPREPLY[@]}" """
    file = tree / "share/bash-completion/completions/strait"
    result = run("bash", "-c", script, "bash", file, tree / "bin/strait", *line.split(" "))
    assert result.stderr == ""
    return set(result.stdout.split())


@pytest.mark.parametrize(
    "line, offers",
    [
        ("re", "report"),
        ("cache ", "run stats merge verify trim warm"),
        ("kernel an", "analyze"),
        ("cache trim --dir x --max", "--max-size --max-age"),
        ("run --sample --output-", "--output-prefix --output-format"),
        ("run --clock ", "auto tsc system"),
        ("run --clock = t", "tsc"),
        ("run --output-format rocpd,p", "rocpd,perfetto rocpd,pftrace rocpd,proto"),
        ("run --ucx -- sha512su", "sha512sum"),
        # With no offer, the shell completes a file's name.
        ("run -o ", ""),
        ("run -- ls --out", ""),
        ("report ", ""),
        ("nonsense ", ""),
        ("run touch --he", "--help"),
    ],
)
def test_completion(tree, line, offers):
    assert complete(tree, line) == set(offers.split())
    assert os.listdir() == []


def test_completion_knows_every_flag(tree):
    for words, text in commands(tree / "bin/strait"):
        flags = re.findall(r"^  (?:-\w+, )?(--[\w-]+)", text, re.MULTILINE)
        assert complete(tree, " ".join((*words, "--"))) >= {"--help", *flags}, words


@pytest.mark.parametrize("is_linked", [False, True])
def test_the_module_loads_and_unloads(tree, is_linked):
    require(shutil.which("modulecmd"), "Environment Modules")
    folder = tree / "share/modulefiles"
    if is_linked:
        Path("site/strait").mkdir(parents=True)
        Path("site/strait", VERSION).symlink_to(folder / "strait" / VERSION)
        folder = Path("site").resolve()
    script = """before=$PATH; eval "$(modulecmd bash load strait)"; command -v strait
                pkg-config --modversion strait-cache; echo "${MANPATH%%:*} ${CMAKE_PREFIX_PATH%%:*}"
                eval "$(modulecmd bash unload strait)"; [[ $PATH == "$before" ]]"""
    output = run("bash", "-e", "-c", script, env={"MODULEPATH": str(folder)}).stdout
    assert output.split() == [f"{tree}/bin/strait", VERSION, f"{tree}/share/man", str(tree)]


def test_no_library_brings_another_into_the_users_process(tree):
    faults = run(sys.executable, ROOT / "packaging/check_tree.py", tree, "99.0", status=1).stderr.splitlines()
    # Here the program uses the system's libraries. The tarball bundles them.
    assert "bin/strait needs libsqlite3.so.0, which is not in the tree" in faults
    assert [fault for fault in faults if not fault.startswith("bin/strait needs lib")] == []


def test_the_tarballs_check_finds_each_kind_of_fault():
    Path("tree/lib").mkdir(parents=True)
    Path("probe.c").write_text("#include <sys/random.h>\nlong f(void* to) { return getrandom(to, 1, 0); }\n")
    compile_probe = ("gcc", "-shared", "-fPIC", "probe.c", "-o", "tree/lib/libstrait-x.so")
    check = (sys.executable, ROOT / "packaging/check_tree.py", "tree")
    assert "no program or library" in run(*check, "2.28", status=1).stderr
    run(*compile_probe)
    run(*check, "2.28")
    run(*compile_probe, "-Wl,--no-as-needed,-rpath,/opt/lib", "-lz")
    assert run(*check, "2.9", status=1).stderr.splitlines()[:2] == [
        "lib/libstrait-x.so searches '/opt/lib', which does not move with the tree",
        "lib/libstrait-x.so would bring libz.so.1 into the user's process",
    ]
    assert "needs GLIBC_2.25 of libc.so.6, which glibc 2.9 lacks" in run(*check, "2.9", status=1).stderr


def test_the_deb_depends_on_what_it_links_and_runs():
    require(shutil.which("dpkg-shlibdeps"), "dpkg-dev")
    deb = run(ROOT / "packaging/deb.sh", ".", env={"DPKG_DEB_COMPRESSOR_TYPE": "none"}).stdout.strip()
    depends = {entry.split()[0] for entry in run("dpkg-deb", "--field", deb, "Depends").stdout.split(",")}
    assert {"libc6", "libstdc++6", "libsqlite3-0"} < depends
    assert [name for name in depends if re.search("strait|mpi|cuda|-dev", name)] == []
    run("dpkg-deb", "--extract", deb, "root")
    assert Path("root/usr/share/man/man1/strait-run.1.gz").exists()
    run("root/usr/bin/strait", "run", "-o", "out", "--", "true")
    assert Report("out")["complete"]


def without_dpkgs_knowledge(*groups, **options):
    """As an ordinary user, on a machine whose dpkg knows no package and whose sudo refuses."""
    Path("bin").mkdir()
    for name in ("dpkg-query", "sudo", "apt-get"):
        Path("bin", name).symlink_to("/bin/false")
    env = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"} | options.pop("env", {})
    require(run("unshare", "--map-user=1000", "true", status=None).returncode == 0, "user namespaces")
    return run("unshare", "--map-user=1000", ROOT / "scripts/dependencies.sh", *groups, env=env, **options)


def test_dependencies_that_dpkg_does_not_know_need_no_root():
    result = without_dpkgs_knowledge("build", "demo")
    assert result.stdout + result.stderr == ""


def test_missing_dependencies_are_named():
    env = {"CMAKE_FLAGS": "-DCMAKE_CXX_COMPILER=/nonexistent"}
    assert "apt-get install g++ " in without_dpkgs_knowledge("build", env=env, status=1).stderr
