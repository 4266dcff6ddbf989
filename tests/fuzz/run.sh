#!/usr/bin/env bash
# Builds Strait with clang's sanitizers under build/sanitized, and runs the fuzzers or the tests on it.
# usage: tests/fuzz/run.sh fuzz [SECONDS [TARGET...]]
#        tests/fuzz/run.sh tests [PYTEST'S ARGUMENTS]
#        tests/fuzz/run.sh threads
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
build=$root/build/sanitized
reports=$build/reports
clang="clang-22"
export CCACHE_BASEDIR=$root
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
# Damaged numbers make signed sums overflow, which the target `recording` passes over. The tests do not, and so
# show where a real recording overflows.
wrapping=$UBSAN_OPTIONS:suppressions=\"$root/tests/fuzz/wrapping.supp\"

configure() {
  local folder=$1 flags=$2
  shift 2
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None -DSTRAIT_BUILD_TESTS=ON \
    -DCMAKE_C_COMPILER="$clang" -DCMAKE_CXX_COMPILER="${clang/clang/clang++}" \
    -DCMAKE_CXX_FLAGS="-O1 -g1 -fno-omit-frame-pointer$flags" "$@"
}

build() {
  configure "$build" "" -DCMAKE_PROJECT_INCLUDE="$root/tests/fuzz/sanitizers.cmake"
  cmake --build "$build" --target "$@"
}

# Each target keeps its corpus in build/sanitized/fuzz/TARGET, and leaves an input that fails beside it.
fuzz() {
  local seconds=${1:-60} fuzzer=$build/tests/fuzzer targets=("${@:2}") target status=0
  build fuzzer
  ((${#targets[@]})) || mapfile -t targets < <("$fuzzer")
  for target in "${targets[@]}"; do
    mkdir -p "$build/fuzz/$target/corpus"
    cd "$build/fuzz/$target"
    "$fuzzer" --target="$target" --prepare
    if UBSAN_OPTIONS=$([[ $target == recording ]] && echo "$wrapping" || echo "$UBSAN_OPTIONS") \
      "$fuzzer" --target="$target" -dict=dictionary -max_total_time="$seconds" -timeout=30 corpus seeds 2>log; then
      echo "$target: $(grep DONE log)"
    else
      tail -n 60 log
      echo "$target failed. To repeat it: cd $PWD && $fuzzer --target=$target FILE"
      status=1
    fi
  done
  return "$status"
}

# Reports go to files, since a test may expect its command to fail, or not read its errors. The leak
# checker cannot work under strace, so leaks are left to the unit tests and the fuzzers. `strait doctor` lets a
# driver crash in a child. The packages are made of the plain build.
run_pytest() {
  local log=log_path=\"$reports/report\" status=0 report
  rm -rf "$reports"
  mkdir -p "$reports"
  ASAN_OPTIONS=$log:detect_leaks=0:handle_segv=0 TSAN_OPTIONS=$log UBSAN_OPTIONS=$UBSAN_OPTIONS:$log \
    STRAIT_TEST_SANITIZED=1 STRAIT_TEST_BUILD=$build \
    "${PYTHON:-/usr/bin/python3}" -m pytest --ignore=tests/packaging "$@" || status=1
  for report in "$reports"/*; do
    # The emulator of GPU threads switches stacks, which always gets this warning.
    if [[ -e $report ]] && grep -qv "support makecontext/swapcontext" "$report"; then
      head -v -n 60 "$report"
      status=1
    fi
  done
  return "$status"
}

tests() {
  local status=0
  build all
  ctest --test-dir "$build" --output-on-failure --no-tests=error -E fuzz_properties || status=1
  UBSAN_OPTIONS=$wrapping ctest --test-dir "$build" --output-on-failure -R fuzz_properties || status=1
  run_pytest "$@" || status=1
  return "$status"
}

# In a program that has the sanitizer's runtime, the recorder and the cache can have all of its checks.
threads() {
  local sanitizer folder runtime
  runtime=-Wl,-rpath,$(dirname "$("$clang" -print-file-name="libclang_rt.tsan-$(uname -m).so")")
  build strait
  for sanitizer in thread address; do
    folder=$build/$sanitizer
    configure "$folder" " -fsanitize=$sanitizer" -DCMAKE_{EXE,SHARED}_LINKER_FLAGS="-shared-libsan $runtime"
    cmake --build "$folder" --target threads
    STRAIT_TEST_THREADS_BUILD=$folder run_pytest tests/fuzz/test_threads.py
  done
}

case ${1:-} in
  fuzz | tests | threads) "$@" ;;
  *) sed -n '2,5s/^# //p' "$0" >&2 && exit 2 ;;
esac
