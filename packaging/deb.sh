#!/usr/bin/env bash
# Makes FOLDER/strait_VERSION_ARCH.deb from what build/ holds. It needs no root. See `make deb`.
# usage: packaging/deb.sh FOLDER
set -euo pipefail
mkdir -p "$1"
output=$(realpath "$1")
cd "$(dirname "$0")/.."
umask 022
# A commit always gives the same dates.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

# dpkg-shlibdeps expects the layout of a source package.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/strait
DESTDIR=$root cmake --install build --prefix /usr --strip >/dev/null
read -r _ version < <("$root/usr/bin/strait" --version)
maintainer="${DEBFULLNAME:-The Strait authors} <${DEBEMAIL:-strait@example.invalid}>"
architecture=$(dpkg --print-architecture)

cd "$root"
# /usr needs no module.
rm -r usr/share/modulefiles
gzip -9n usr/share/man/man1/*
mapfile -t binaries < <(find usr/bin usr/lib -type f \( -name strait -o -name '*.so*' \) | sort)
strip --remove-section=.comment --remove-section=.note "${binaries[@]}"

# These are compiled in, so no dependency brings their licences.
built_in=(libzstd-dev nettle-dev libiberty-dev libyaml-dev libxxhash-dev nlohmann-json3-dev libmsgpack-cxx-dev
          libcli11-dev rapidjson-dev)
mkdir usr/share/doc/strait/licenses
for package in "${built_in[@]}"; do
  cp "/usr/share/doc/$package/copyright" "usr/share/doc/strait/licenses/$package"
done
mv usr/share/doc/strait/{LICENSE,copyright}
gzip -9n >usr/share/doc/strait/changelog.gz <<END
strait ($version) unstable; urgency=medium

  * Strait $version.

 -- $maintainer  $(date -R -u -d "@$SOURCE_DATE_EPOCH")
END

mkdir -p usr/share/lintian/overrides
cat >usr/share/lintian/overrides/strait <<END
# One package has the program, its libraries and their headers, in the layout of every other installation.
strait: link-to-shared-library-in-wrong-package
strait: package-name-doesnt-match-sonames
strait: pkg-config-unavailable-for-cross-compilation
# The runtime is loaded into programs, and so needs only libc. Built-Using names the version.
strait: embedded-library libyaml *
END

mkdir DEBIAN
for library in usr/lib/lib*.so.*; do
  library=$(basename "$library")
  echo "${library%.so.*} ${library#*.so.} strait (>= $version)"
done >DEBIAN/shlibs
echo "activate-noawait ldconfig" >DEBIAN/triggers
find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
printf 'Source: strait\n\nPackage: strait\nArchitecture: any\n' >../control
# The recorder is private, and so has no version in its name.
depends=$(cd "$work" && dpkg-shlibdeps -O -xstrait --warnings=0 "${binaries[@]/#/debian/strait/}" \
            2> >(grep -v "library name 'libstrait-record.so'" >&2))
# shellcheck disable=SC2016
sources=$(dpkg-query --show --showformat='${source:Package} (= ${source:Version}), ' "${built_in[@]}")

cat >DEBIAN/control <<END
Package: strait
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: bash-completion, clang-22, clang-tools-22, lld-22
Built-Using: ${sources%, }
Section: devel
Priority: optional
Description: find where an MPI or GPU program loses time moving data
 Strait records MPI, UCX, OpenSHMEM, GPU work and storage I/O without a
 rebuild, names the rank and the line that caused each wait, and says what to
 change. It also analyses the memory traffic of GPU kernels, caches their
 compiles and builds kernel libraries. MPI, CUDA and ROCm are found at run
 time, and none of them is required.
END
dpkg-deb --root-owner-group --build . "$output/strait_${version}_$architecture.deb" >/dev/null
echo "$output/strait_${version}_$architecture.deb"
