#!/usr/bin/env bash
# Installs Strait in a minimal Debian 12 from the .deb, from the tarball and from a clone, and has an
# unprivileged user profile LAMMPS with each. It needs root, and `make package` first.
# usage: scripts/check_installs.sh ROOT      ROOT is as for in_fresh_root.sh
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1:?usage: scripts/check_installs.sh ROOT} != --inside ]]; then
  scripts/in_fresh_root.sh "$1" install -d /srv/packages
  rm -f "$1"/srv/packages/*
  install -m 644 build/package/strait_*.deb build/package/strait-*.tar.gz "$1/srv/packages"
  exec scripts/in_fresh_root.sh "$1" scripts/check_installs.sh --inside
fi

apt_get() { DEBIAN_FRONTEND=noninteractive apt-get -y -qq --no-install-recommends "$@" >/dev/null; }

# Runs a script as the user, in the home folder, with no network but loopback.
as_user() {
  # shellcheck disable=SC2016
  unshare --net sh -ec 'ip link set lo up; cd /home/user; exec runuser -u user -- bash -euo pipefail -c "$@"' \
    sh "$1" bash "${@:2}"
}

profile_with() {
  # shellcheck disable=SC2016
  as_user '
    export PATH=$2/bin:$PATH OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
    [[ $(command -v strait) == "$2/bin/strait" && $EUID != 0 ]]
    mkdir "run-$1"
    cd "run-$1"
    strait doctor --json >doctor.json
    mpirun --oversubscribe -n 2 strait run -o out -- lmp -in /usr/share/lammps/examples/melt/in.melt >log 2>&1 ||
      { cat log; exit 1; }
    grep -q "^Loop time of .* on 2 procs" log
    test -s out/perfetto-trace.pftrace
    jq -e ".features[] | select(.id == \"mpi\") | .works" doctor.json >/dev/null
    strait report out --json | jq -e ".ranks == 2 and .complete and (.traffic | length) == 2 and
                                      any(.calls[]; .name == \"MPI_Send\" and .bytes_sent > 0)" >/dev/null
    echo "$1: $(grep -m1 "ranks on" log)"' "$@"
}

apt_get update
apt_get install lammps lammps-examples openmpi-bin iproute2 jq
id user >/dev/null 2>&1 || useradd user
rm -rf /home/user
install -d -o user /home/user

# First, so that it cannot lean on the libraries that the others bring.
as_user 'mkdir "my tools" && tar -xf /srv/packages/strait-*.tar.gz -C "my tools" --strip-components=1'
profile_with tarball "/home/user/my tools"

apt_get install /srv/packages/strait_*.deb
profile_with deb /usr
apt_get purge strait

scripts/dependencies.sh build >/dev/null
as_user '
  git config --global --add safe.directory /srv/strait/.git
  git clone --quiet file:///srv/strait source
  CCACHE_READONLY=1 CCACHE_TEMPDIR=/home/user/tmp make -C source install PREFIX=/home/user/first >build.log 2>&1 ||
    { tail -30 build.log; exit 1; }
  rm -rf source
  mv first moved'
profile_with clone /home/user/moved
