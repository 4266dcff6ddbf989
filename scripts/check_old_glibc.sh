#!/usr/bin/env bash
# Runs the tarball in a root whose only libc is glibc 2.28, from conda-forge's sysroot, with its MPICH and bash.
# It needs root and micromamba, and `make tarball` and `scripts/dependencies.sh test` first.
set -euo pipefail
cd "$(dirname "$0")/.."

conda=${XDG_CACHE_HOME:-$HOME/.cache}/strait-deps
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
mkdir -p "$root"/{bin,dev,etc,mpi,proc,strait,sys}
install -d -m 1777 "$root/tmp"
cp -a "$conda"/toolchain/*-conda-linux-gnu/sysroot/lib64 "$root/"
micromamba create --quiet --yes --prefix "$root/shell" --override-channels --channel conda-forge bash >/dev/null
ln -s ../shell/bin/bash "$root/bin/sh"
echo "127.0.0.1 localhost $(hostname)" >"$root/etc/hosts"
tar -xf build/package/strait-*.tar.gz -C "$root/strait" --strip-components=1
"$conda/toolchain/bin/$(uname -m)-conda-linux-gnu-gcc" -O1 -g examples/halo.c -o "$root/bin/halo" \
  -I"$conda/mpich5/include" -L"$conda/mpich5/lib" -lmpi -lm -Wl,-rpath-link,"$conda/mpich5/lib" -Wl,-rpath,/mpi/lib

cat >"$root/check" <<'END'
set -eu
export PATH=/strait/bin:/mpi/bin:/bin HOME=/tmp UCX_TLS=sm,self FI_PROVIDER=shm
cd /tmp
expect() { [[ $1 == *"$2"* ]] || { printf '%s\nlacks: %s\n' "$1" "$2"; exit 1; }; }
job() { mpiexec -launcher fork -iface lo -n 2 "$@" 2>&1 || echo failed; }

expect "$(strait doctor --json)" '"2.28"'
expect "$(job strait run -o out --sample --ucx -- halo)" "MPI_Allreduce"
expect "$(strait report out --json --html out.html)" '"complete": true'
expect "$(strait export out --format folded -o /dev/stdout)" "__libc_start_main;main"
for format in perfetto rocpd otf2; do strait export out --format $format -o "export-$format"; done
expect "$(job strait report out)" "2 ranks"
job strait instrument --output-path functions -R '^main$' -- halo >/dev/null
expect "$(strait report functions --json)" '"name": "main"'
expect "$(strait cache run -- sh -c 'echo ran')" ran
echo "The tarball works on glibc 2.28."
END
# shellcheck disable=SC2016
unshare --mount --pid --fork --kill-child sh -ec '
  cd "$1"
  mount --bind -o ro "$2/mpich5" mpi
  mount -t proc proc proc
  mount --rbind /dev dev
  mount --rbind /sys sys
  mount -t tmpfs tmpfs dev/shm
  env -i "$(command -v chroot)" --userspec=65534:65534 . /shell/bin/bash /check' sh "$root" "$conda"
