#!/usr/bin/env bash
# Runs a command in a new clone of this checkout's HEAD, in a minimal Debian 12 that has only git and make.
# It needs root. ROOT is made with debootstrap unless it exists; remove it to start afresh.
# usage: scripts/in_fresh_root.sh ROOT COMMAND...      such as: /var/tmp/debian12 make demo test
#   MIRROR          Debian's mirror, for debootstrap
#   SHARED_CCACHE   a ccache folder to use inside
#   CMAKE_FLAGS and PYTEST_FLAGS are passed on, and the rest of the environment is not.
set -euo pipefail
(($# >= 2)) || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
checkout=$(realpath "$(dirname "$0")/..")
root=$(realpath -m "$1")
shift

if [[ ! -e $root ]]; then
  debootstrap --variant=minbase --include=git,make bookworm "$root" ${MIRROR:+"$MIRROR"}
elif [[ $root == / || ! -f $root/var/log/bootstrap.log ]]; then
  echo "$root exists, and debootstrap did not make it." >&2
  exit 1
fi
cp /etc/hosts /etc/resolv.conf "$root/etc/"
rm -rf "$root/srv/strait"
git clone --quiet --no-hardlinks "$checkout" "$root/srv/strait"

# The mounts and the processes end with their namespaces. Under chroot, unlike pivot_root, the tests could make
# no user namespace.
# shellcheck disable=SC2016
exec unshare --mount --pid --fork --kill-child bash -euc '
  root=$1
  shift
  mount --bind "$root" "$root"
  cd "$root"
  mount -t proc proc proc
  mount --rbind /sys sys
  mount --rbind /dev dev
  mount -t tmpfs tmpfs dev/shm
  mkdir -p var/cache/ccache
  [[ -z ${SHARED_CCACHE:-} ]] || mount --bind "$SHARED_CCACHE" var/cache/ccache
  pivot_root . mnt
  hash -r
  umount --lazy /mnt
  cd /srv/strait
  # Not exec: the first process of a namespace has to reap its orphans.
  env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 CCACHE_DIR=/var/cache/ccache \
    CMAKE_FLAGS="${CMAKE_FLAGS:-}" PYTEST_FLAGS="${PYTEST_FLAGS:-}" "$@" || exit
' bash "$root" "$@"
