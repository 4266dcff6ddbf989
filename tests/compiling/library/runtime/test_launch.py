"""libstrait_library, with doubles of the CUDA driver and the HIP runtime that log each launch."""

import ctypes
import functools
import json
import multiprocessing
import os
import re
import struct
import threading
from ctypes import POINTER, byref, c_char, c_char_p, c_double, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

import pytest

from support.catalogs import NN, predicate, solution, write_catalog, write_lazy
from support.native import DOUBLES, build_library, build_program
from support.tools import BUILD, CONDA, ROOT, run, skip_without

LIBRARY = BUILD / "lib/libstrait_library.so"
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
OK, NO_SOLUTION, BAD_ARGUMENT, _, IO_ERROR, DAMAGED, _, UNSUPPORTED, NO_DEVICE, DRIVER_ERROR = range(10)
POINTER_ARRAYS, LAUNCHABLE_ONLY = 1, 2
A, B, C, D = (number << 40 for number in (0xA, 0xB, 0xC, 0xD))
SHARD = "TensileLibrary_Type_SS_fallback"


def c_struct(*groups):
    fields = [(name, kind) for kind, names in ((c_size_t, "struct_size"), *groups) for name in names.split()]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


Problem = c_struct(
    (c_uint32, "input_type output_type compute_type operation_a operation_b flags"),
    (c_uint64, "m n k batch lda ldb ldc ldd stride_a stride_b stride_c stride_d"),
    (c_double * 2, "alpha beta"),
    (c_uint64, "workspace_bytes"),
)
Operands = c_struct((c_void_p, "a b c d"), (c_uint64, "offset_a offset_b offset_c offset_d"))
Device = c_struct((c_char * 64, "target"), (c_uint32, "compute_units is_apu"))
Solution = c_struct(
    (c_char_p, "name"), (c_int64, "index logic_index"), (c_uint32, "tile_m tile_n tile_k threads")
)


def problem(**members):
    usual = dict(m=130, n=70, k=19, batch=2, lda=131, ldb=132, ldc=133, ldd=134, alpha=(1.5, 0), beta=(-2, 0))
    strides = dict(stride_a=20001, stride_b=20002, stride_c=20003, stride_d=20004)
    return Problem(**{"struct_size": ctypes.sizeof(Problem)} | usual | strides | members)


def double(name):
    if name != "cuda":
        return build_library(DOUBLES / "module_api.c", f"libamdhip64.so.{name[-1]}", f"-DHIP={name[-1]}")
    header = ("-DCUDA_HEADER", f"-isystem{CUDA}/include") if (CUDA / "include/cuda.h").exists() else ()
    return build_library(DOUBLES / "module_api.c", "libcuda.so.1", *header)


class Api:
    def __init__(self, vendor):
        self.vendor = vendor
        self.driver = ctypes.CDLL(str(double(vendor)))
        self.c = ctypes.CDLL(str(LIBRARY), use_errno=True)
        self.c.strait_library_last_error.restype = c_char_p
        self.handle = c_void_p()

    def build(self, solutions, layout="4Q2f15I"):
        """Writes and opens a lazy library for the first device. `layout` is that of the arguments."""
        target, extension = ("sm_90", "cubin") if self.vendor == "cuda" else ("gfx90a", "hsaco")
        write_lazy("l", target, SHARD, solutions)
        self.layout = "<" + layout
        kinds = re.findall(r"(\d*?)(\d+s|[A-Za-z])", layout)
        widths = "".join(f" {struct.calcsize(kind)}" * int(count or 1) for count, kind in kinds)
        self.code = "".join(f"{each['name']}{widths}\n" for each in solutions)
        self.file = Path(f"l/{SHARD}_{target}.{extension}")
        self.file.write_text(self.code)
        return self.open()

    def open(self):
        assert self.c.strait_library_open(b"l", byref(self.handle)) == OK, self.error()
        return self

    def launch(self, given=None, solution=None, stream=None, **members):
        operands = Operands(**dict(struct_size=ctypes.sizeof(Operands), a=A, b=B, c=C, d=D) | members)
        return self.c.strait_library_launch(
            self.handle, byref(given or problem()), solution, byref(operands), c_void_p(stream)
        )

    def device(self):
        device = Device(ctypes.sizeof(Device))
        assert self.c.strait_library_current_device(self.handle, byref(device)) == OK, self.error()
        return device.target.decode(), device.compute_units, device.is_apu

    def error(self):
        return self.c.strait_library_last_error().decode()

    def launches(self):
        """The grid and the arguments of each."""
        return [
            (tuple(each["grid"]), struct.unpack(self.layout, bytes.fromhex(each["arguments"])))
            for each in calls("launch")
        ]


def calls(name):
    lines = Path("calls.log").read_text().splitlines() if Path("calls.log").exists() else []
    return [each for each in map(json.loads, lines) if each["call"] == name]


def on(*vendors):
    """Runs a test in a child process, since a driver cannot be unloaded. The test gets an Api."""

    def decorate(test):
        @pytest.mark.parametrize("api", vendors)
        @functools.wraps(test)
        def in_child(api, **arguments):
            double(api)
            child = multiprocessing.get_context("fork").Process(target=lambda: test(Api(api), **arguments))
            child.start()
            child.join()
            assert child.exitcode == 0

        return in_child

    return decorate


STRIDES = (134, 20004, 133, 20003, 131, 20001, 132, 20002)
TAIL = (130, 70, 2, 19, 0, 3, 3)  # the sizes, the stagger and the tiles


@on("cuda", "hip5", "hip6")
def test_a_launch(api):
    api.build([solution(1, predicate("BetaZero")), solution(2)])
    assert api.device() == (("sm_90", 132, 0) if api.vendor == "cuda" else ("gfx90a:sramecc+:xnack-", 104, 0))
    assert calls("load") == []
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    assert api.launch(stream=0x1234) == api.launch(problem(beta=(0, 0), ldc=0), c=None, offset_d=5) == OK
    first = calls("launch")[0]
    assert (first["kernel"], first["block"], first["shared"], first["stream"]) == (
        "k2",
        [128, 1, 1],
        0,
        0x1234,
    )
    assert api.launches() == [
        ((3, 3, 2), (D, C, A, B, 1.5, -2, *STRIDES, *TAIL)),
        ((3, 3, 2), (D + 20, D + 20, A, B, 1.5, 0, *STRIDES[:2], *STRIDES[:2], *STRIDES[4:], *TAIL)),
    ]
    api.c.strait_library_close(api.handle)
    assert [each["file"] for each in calls("load") + calls("unload")] == [api.file.name] * 2


@on("cuda", "hip6")
@pytest.mark.parametrize(
    "types, names, scalar, alpha, packed",
    [
        ((1, 1, 1), ("Double", "Double"), "d", (0.1, 0), 0.1),
        ((2, 2, 2), ("ComplexFloat",) * 2, "8s", (1.5, -3), struct.pack("2f", 1.5, -3)),
        ((3, 3, 3), ("ComplexDouble",) * 2, "16s", (0.1, -3), struct.pack("2d", 0.1, -3)),
        ((4, 4, 0), ("Half", "Half"), "f", (70000, 0), 70000),
        ((8, 6, 6), ("Int8", "Int32"), "i", (-7, 0), -7),
    ],
)
def test_alpha_and_beta_are_in_the_compute_type(api, types, names, scalar, alpha, packed):
    problem_type = {"highPrecisionAccumulate": types[0] != types[2]}
    api.build([solution(1, types=names, problem_type=problem_type)], f"4Q {scalar} {scalar} 15I")
    members = dict(zip(("input_type", "output_type", "compute_type"), types))
    assert api.launch(problem(alpha=alpha, beta=alpha, **members)) == OK
    assert api.launches()[0][1] == (D, C, A, B, packed, packed, *STRIDES, *TAIL)


@on("hip6")
def test_half_scalars_round_to_the_nearest(api):
    api.build([solution(1, types=("Half", "Half"))], "4Q2e15I")
    values = [0.1, -1, 2049, 2051, 2047.9, 65519, 6.1e-5, 3e-8, 2.9e-8, 1e-300, float("inf")]
    for value in [*values, 65520]:
        assert api.launch(problem(input_type=4, output_type=4, compute_type=4, alpha=(value, 0))) == OK
    expected = [struct.unpack("e", struct.pack("e", value))[0] for value in values]
    assert [arguments[4] for _, arguments in api.launches()] == [*expected, float("inf")]


@on("hip6")
def test_a_kernel_without_beta_and_stagger(api):
    api.build([solution(1, problem_type={"useBeta": False}, staggerU=0)], "4Qf14I")
    assert api.launch() == DAMAGED and "cannot serve" in api.error()
    assert api.launch(problem(beta=(0, 0))) == OK
    assert api.launches()[0][1][4:7] + api.launches()[0][1][-6:] == (1.5, 134, 20004, 130, 70, 2, 19, 3, 3)


@on("cuda", "hip6")
def test_too_many_batches_or_a_wide_stride_take_several_launches(api):
    api.build([solution(1)])
    assert api.launch(problem(batch=65535)) == api.launch(problem(batch=65537)) == OK
    assert api.launch(problem(stride_a=2**33)) == OK
    found = [(grid[2], arguments[16], *arguments[:4]) for grid, arguments in api.launches()]
    assert found == [
        (65535, 65535, D, C, A, B),
        (32769, 32769, D, C, A, B),
        (32768, 32768, *(at + 4 * 32769 * stride for at, stride in zip((D, C, A, B), STRIDES[1::2]))),
        (1, 1, D, C, A, B),
        (1, 1, D + 4 * 20004, C + 4 * 20003, A + 2**35, B + 4 * 20002),
    ]


@on("cuda", "hip6")
@pytest.mark.parametrize("transposed", [0, 1])
def test_too_many_rows_or_columns_take_several_launches(api, transposed):
    operation = NN.replace("Ailk_Bljk", "Alik_Bjlk") if transposed else NN
    api.build([solution(1, problem_type={"operationIdentifier": operation}, macroTile=[32, 32, 1])])
    m, n, lead = 2**30 + 1, 2**21 + 1, 2**31
    leads = dict.fromkeys(("lda", "ldb", "ldc", "ldd"), lead)
    assert (
        api.launch(problem(m=m, n=n, batch=1, operation_a=transposed, operation_b=transposed, **leads)) == OK
    )
    expected = []
    for column, columns in ((0, 2**20 + 32), (2**20 + 32, 2**20 - 31)):
        for row, rows in ((0, 2**29 + 32), (2**29 + 32, 2**29 - 31)):
            a, b = (row * lead, column) if transposed else (row, column * lead)
            out = 4 * (row + column * lead)
            grid = (-(-rows // 32), -(-columns // 32), 1)
            expected.append((grid, (D + out, C + out, A + 4 * a, B + 4 * b, rows, columns)))
    assert [(grid, arguments[:4] + arguments[14:16]) for grid, arguments in api.launches()] == expected


@on("cuda", "hip6")
def test_pointer_arrays(api):
    api.build([solution(1, problem_type={"stridedBatched": False})], "8Q2f15I")
    offsets = dict(offset_a=1, offset_b=2, offset_c=3, offset_d=4)
    assert api.launch(problem(flags=POINTER_ARRAYS, batch=70000), **offsets) == OK
    assert [arguments[:8] for _, arguments in api.launches()] == [
        (*(at + 8 * first for at in (D, C, A, B)), 4, 3, 1, 2) for first in (0, 35000)
    ]


@on("cuda")
def test_empty_problems(api):
    api.build([solution(1)])
    for size in ("m", "n", "batch"):
        assert api.launch(problem(**{size: 0}), a=None, b=None, c=None, d=None) == OK
    assert calls("load") == []
    assert api.launch(problem(k=0), a=None, b=None) == api.launch(problem(alpha=(0, 0)), a=None, b=None) == OK
    assert [(arguments[2], arguments[17]) for _, arguments in api.launches()] == [(0, 0)] * 2


@on("hip6")
@pytest.mark.parametrize(
    "target, present, tried",
    [
        ("gfx90a:xnack-", ["-xnack+", "-xnack-", ""], [""]),
        ("gfx90a:xnack+", ["-xnack+", "-xnack-"], ["-xnack+"]),
        ("gfx90a:sramecc+:xnack-", ["-sramecc--xnack-", "-sramecc+-xnack-"], ["-sramecc+-xnack-"]),
        ("gfx90a", ["-xnack+", "-xnack-", ""], ["", "-xnack-", "-xnack+"]),
    ],
)
def test_variants_are_tried_in_rocblas_order(api, target, present, tried):
    os.environ["DOUBLE_TARGET"] = target
    api.build([solution(1)]).file.unlink()
    for features in present:
        Path(f"l/{SHARD}_gfx90a{features}.hsaco").write_text(api.code if features == tried[-1] else "!\n")
    assert api.open().launch() == OK
    assert [each["file"] for each in calls("load")] == [
        f"{SHARD}_gfx90a{features}.hsaco" for features in tried
    ]


@on("cuda", "hip6")
def test_each_device_has_its_own_catalog_and_modules(api):
    targets = (
        ("sm_90a.cubin", "sm_86.cubin") if api.vendor == "cuda" else ("gfx90a.hsaco", "gfx942-xnack+.hsaco")
    )
    os.mkdir("l")
    for index, target in enumerate(targets):
        write_catalog(f"l/TensileLibrary_{re.split('[-.]', target)[0]}.dat", [solution(index)])
        Path(f"l/Kernels.so-000-{target}").write_text(f"k{index} 8\n")
    api.open()
    for ordinal in (1, 0, 1, 0):
        api.driver.double_use_device(ordinal)
        assert api.launch() == OK
        assert ordinal == 0 or api.device() in (("sm_86", 84, 0), ("gfx942:sramecc+:xnack+", 228, 1))
    assert [(each["device"], each["kernel"]) for each in calls("launch")] == [(1, "k1"), (0, "k0")] * 2
    api.c.strait_library_close(api.handle)
    assert len(calls("load")) == len(calls("unload")) == 2


@on("cuda")
def test_a_device_that_was_reset_loads_again(api):
    assert api.build([solution(1)]).launch() == OK
    api.driver.double_reset_device(0)
    assert api.launch() == OK
    api.c.strait_library_close(api.handle)
    assert (len(calls("load")), len(calls("unload"))) == (2, 1)


@on("cuda", "hip6")
def test_threads_share_one_module_and_have_their_own_errors(api):
    api.build([solution(1, predicate("SizeMultiple", 2, 0)), solution(2)])
    barrier, results = threading.Barrier(8), {}

    def work(number):
        barrier.wait()
        statuses = {api.launch(problem(m=m)) for m in range(1, 41)}
        api.launch(problem(lda=number))
        barrier.wait()
        results[number] = (statuses, api.error().split(",")[0])

    threads = [threading.Thread(target=work, args=(number,)) for number in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {number: ({OK}, f"lda is {number}") for number in range(8)}
    found = [(each["kernel"], arguments[14]) for each, (_, arguments) in zip(calls("launch"), api.launches())]
    assert sorted(found) == sorted([(f"k{1 + m % 2}", m) for m in range(1, 41)] * 8)
    assert len(calls("load")) == 1


@on("hip6")
def test_listing_and_what_cannot_be_launched(api):
    old = {key: value for key, value in solution(3).items() if key != "taskPredicate"}
    odd = [
        solution(1, sourceKernel=False),
        solution(2, globalSplitU=2),
        old,
        solution(4, persistentKernel=-1),
    ]
    api.build(
        [*odd, solution(5, predicate("SizeEqual", 130, 0)), solution(6, predicate("BetaZero")), solution(7)]
    )
    found, count = (POINTER(Solution) * 6)(), c_size_t()
    assert (
        api.c.strait_library_list(api.handle, byref(problem()), None, found, c_size_t(5), byref(count)) == OK
    )
    assert (count.value, [each[0].name for each in found if each]) == (6, [b"k1", b"k2", b"k3", b"k4", b"k5"])
    for given, cause in zip([None, *found[1:4]], ("assembly", "splits K", "older Tensile", "more arguments")):
        assert api.launch(solution=given) == UNSUPPORTED and cause in api.error() and SHARD in api.error()
    assert (
        api.launch(problem(m=129), found[4]) == api.launch(problem(operation_a=1), found[4]) == BAD_ARGUMENT
    )
    assert calls("load") == []
    assert api.launch(solution=found[4]) == api.launch(problem(m=129, flags=LAUNCHABLE_ONLY)) == OK
    assert [each["kernel"] for each in calls("launch")] == ["k5", "k7"]


@on("cuda", "hip6")
def test_failures_name_their_cause_and_can_be_cured(api):
    def fails(status, cause, *given, **members):
        ctypes.set_errno(42)
        assert (api.launch(*given, **members), ctypes.get_errno()) == (status, 42) and cause in api.error()

    api.build([solution(1, predicate("SizeLessThan", 3, 2))])
    os.environ["DOUBLE_NO_DEVICE"] = "1"
    fails(NO_DEVICE, "failed: refused (100)")
    del os.environ["DOUBLE_NO_DEVICE"]
    fails(NO_SOLUTION, "has no solution for S NN, m 130, n 70, k 19, batch 3", problem(batch=3))
    fails(BAD_ARGUMENT, "the operand c is NULL", c=None)
    fails(BAD_ARGUMENT, "struct_size of problem is 0", problem(struct_size=0))
    fails(BAD_ARGUMENT, "alpha has an imaginary part", problem(alpha=(1, 1)))
    fails(BAD_ARGUMENT, "compute_type for Double is Double", problem(input_type=1))
    api.file.write_text("!\n")
    fails(DRIVER_ERROR, f"cannot load {api.file.resolve()}")
    api.file.write_text(api.code)
    fails(DRIVER_ERROR, "LaunchKernel failed: refused (1)", stream=0xBAD)
    assert api.launch() == OK
    api.file.write_text("other 8\n")
    api.open()
    fails(DAMAGED, f"{api.file.name} has no kernel k1")
    api.file.rename(api.file.with_stem("other"))
    api.open()
    fails(IO_ERROR, f"has no {api.file.name}")


@on("cuda")
def test_a_struct_of_a_later_version(api):
    api.build([solution(1)])
    bytes_now = ctypes.sizeof(Problem)
    later = ctypes.create_string_buffer(bytes(problem(struct_size=bytes_now + 8)), bytes_now + 8)
    assert api.launch(later) == OK
    later[bytes_now + 7] = 1
    assert api.launch(later) == UNSUPPORTED and "later version" in api.error()


def test_the_library_exports_its_header_and_needs_only_libc():
    declared = re.findall(r"(strait_library_\w+)\(", (ROOT / "include/strait/library.h").read_text())
    assert run("nm", "-Dj", "--defined-only", LIBRARY).stdout.split() == sorted(declared)
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LIBRARY).stdout)
    assert needed and all(re.match(r"(lib(c|m|dl|pthread)\.so|ld-)", name) for name in needed)


def example(name, *flags):
    return build_program(
        ROOT / "examples/library" / name, "-std=c99", "-pedantic", f"-I{ROOT}/include", LIBRARY, *flags
    )


@pytest.mark.parametrize("vendor, code, target", [("cuda", "k.cubin", "sm_90"), ("hip6", "k.co", "gfx90a")])
def test_the_example_finds_a_driver_that_is_not_loaded(vendor, code, target):
    write_catalog("l/TensileLibrary.dat", [solution(1)])
    Path("l", code).touch()
    folder = double(vendor).parent
    Path("rocm/lib").mkdir(parents=True)
    Path("rocm/lib/libamdhip64.so").symlink_to(double("hip6"))
    environment = (
        {"LD_LIBRARY_PATH": str(folder)} if vendor == "cuda" else {"ROCM_PATH": os.path.abspath("rocm")}
    )
    text = run(example("select.c"), "l", 512, env=environment).stdout
    assert text.startswith(target) and text.endswith(": k1, with a tile of 64 by 32\n")


def test_the_real_hip_runtime_has_every_function_and_no_device():
    folder = CONDA / "hiprtc"
    skip_without((folder / "lib/libamdhip64.so").exists(), "conda-forge's hip-runtime-amd")
    write_catalog("l/TensileLibrary.dat", [solution(1)])
    Path("l/k.co").touch()
    environment = {"ROCM_PATH": str(folder), "HIP_VISIBLE_DEVICES": "-1"}
    error = run(example("select.c"), "l", 512, env=environment, status=1).stderr
    assert "no GPU for this library: hipGetDevice failed" in error and "(100)" in error


def test_the_example_that_launches_builds():
    skip_without((CUDA / "lib64/libcudart.so").exists(), "the CUDA toolkit")
    program = example("sgemm.c", f"-isystem{CUDA}/include", CUDA / "lib64/libcudart.so")
    assert "cannot open absent" in run(program, "absent", status=1).stderr


def test_the_toolkits_stub_of_the_driver_has_every_function():
    stub = CUDA / "lib64/stubs/libcuda.so"
    skip_without(stub.exists(), "the CUDA toolkit")
    write_catalog("l/TensileLibrary.dat", [solution(1)])
    Path("l/k.cubin").touch()
    Path("libcuda.so.1").symlink_to(stub)
    error = run(example("select.c"), "l", 512, env={"LD_LIBRARY_PATH": os.getcwd()}, status=1).stderr
    assert "no GPU for this library: cuInit failed" in error
