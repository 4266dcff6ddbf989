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
/usr/bin/python3 scripts/check_layer_names.py
if git grep --untracked -n 'dl_iterate_phdr(' -- src ':!src/recording/interpose/libraries.cpp'; then
  echo "use interpose::for_each_library, which is safe across a fork" >&2
  exit 1
fi

files '*.cpp' | xargs -0 /usr/bin/python3 scripts/tidy.py
echo "lint: clean"
