#!/usr/bin/env bash
# Runs every formatter, linter and type checker. It needs a configured build/ (see `make lint`).
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.cpp' '*.h' '*.c' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.bash' .ci/run | xargs -0 shellcheck
files '*.py' | xargs -0 /usr/bin/python3 -m black --check --quiet --diff --line-length 110
files '*.py' | xargs -0 /usr/bin/python3 -m flake8
files 'bench/*.py' 'scripts/*.py' 'examples/*.py' 'packaging/*.py' | xargs -0 /usr/bin/python3 -m mypy --strict
files '*.js' | NODE_PATH=/usr/share/nodejs xargs -0 eslint --format unix
/usr/bin/python3 scripts/check_includes.py
if git grep --untracked -n 'dl_iterate_phdr(' -- src ':!src/recording/interpose/libraries.cpp'; then
  echo "use interpose::for_each_library, which is safe across a fork" >&2
  exit 1
fi

# The MPI programs of the tests and benchmarks are not part of the build, so they get their flags here.
read -r -a mpi_flags <<<"$(mpicc.openmpi --showme:compile)"
# Version 22 does not search the system's headers, which takes the older ones more than half of their time.
tidy() {
  local file=$1 output
  shift
  if grep -qF "$PWD/$file\"" build/compile_commands.json; then set -- -p build; else set -- -- "$@"; fi
  output=$(clang-tidy-22 --quiet "$file" "$@" 2>&1) || { echo "$output"; return 1; }
}
export -f tidy
files '*.cpp' | xargs -0 -P "$(nproc)" -I{} bash -c 'tidy "$@"' tidy {} -std=c++20 -Isrc -Iinclude "${mpi_flags[@]/#-I/-isystem}"
echo "lint: clean"
