"""The lint check that keeps the names of layers and traced functions out of the reading code."""

import subprocess
import sys

import pytest

from support.tools import ROOT


def faults_in(path, code):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(code)
    result = subprocess.run(
        [sys.executable, ROOT / "scripts/check_layer_names.py", path], capture_output=True, text=True
    )
    assert result.returncode == (1 if result.stderr else 0)
    return [int(fault.removeprefix(f"{path}:").split(":")[0]) for fault in result.stderr.splitlines()]


@pytest.mark.parametrize(
    "code",
    [
        'if (layer == "mpi") return;',
        'if ("kernel" != layer) return;',
        'return is_listed("cuda hip hsa", layer);',
        'return name.starts_with("ucp_get");',
        'return name == "finalize";',
        'constexpr auto kFences = "barrier win_fence";',
        'const char* text = R"({"name": "cudaMalloc"})";',
        "int n = 1'000; char quote = '\"'; auto name = \"shmem_quiet\";",
        '#include "recording/format/mpi_functions.h"',
        'return name == "MPI_Wait";  // names: advice',
        'return "Nothing.";  // names: advice',
    ],
)
def test_a_name_is_refused(tmp_path, code):
    assert faults_in(tmp_path / "a.cpp", f"int before;\n{code}\n") == [2]


def test_an_exemption_covers_one_statement(tmp_path):
    code = """// names: advice
        const char* advice = "Post it early, "
                             "with MPI_Irecv.";
        const char* more = "Use MPI_Isend.";
        const char* table = "memory_copy";  // names: format
        const char* layer = "nccl";
    """
    assert faults_in(tmp_path / "a.cpp", code) == [4, 6]


def test_comments_plain_words_and_the_table_for_old_recordings_pass(tmp_path):
    code = 'out.key("function");  // as for "MPI_Wait"\nsay("Time in MPI, hipFile or a kernel");\n'
    assert faults_in(tmp_path / "a.cpp", code) == []
    assert faults_in(tmp_path / "reading/trace/old_meanings.cpp", 'layer == "mpi";') == []
