#!/usr/bin/env bash
# Builds build/package/strait-VERSION-linux-ARCH.tar.gz, which runs on glibc 2.28 and later. See `make tarball`.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/strait-deps/toolchain
work=$PWD/build/package/tarball
borrowed=$work/borrowed

# conda-forge has no Zydis, OTF2 or libiberty. The rest are headers and Nettle's archive, in the versions that we test.
debian=(libzydis-dev libzycore-dev libopen-trace-format2-dev libiberty-dev nettle-dev nlohmann-json3-dev libxxhash-dev
        libmsgpack-cxx-dev libcli11-dev rapidjson-dev)
rm -rf "$borrowed"
mkdir -p "$borrowed"
# Debian's shared OTF2 needs a later glibc, but its archive can be linked to ours.
(cd /usr && { dpkg-query --listfiles "${debian[@]}" | sed -n 's|^/usr/||p' | grep -v '\.so$'; ls lib/*/libZy*.so*; } |
   tar --create --no-recursion --files-from -) | tar --extract --directory "$borrowed"

cmake -S . -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_TOOLCHAIN_FILE="$PWD/packaging/conda.cmake" \
      -DSTRAIT_TOOLCHAIN="$toolchain" -DSTRAIT_BORROWED="$borrowed"
cmake --build "$work/build"

read -r _ version < <("$work/build/bin/strait" --version)
name=strait-$version-linux-$(uname -m)
rm -rf "${work:?}/$name"
cmake --install "$work/build" --prefix "$work/$name" --strip >/dev/null
/usr/bin/python3 packaging/bundle.py "$work/$name" "$toolchain" "$borrowed" "${debian[@]}"
/usr/bin/python3 packaging/check_tree.py "$work/$name" 2.28

# A commit always gives the same dates.
date=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
tar --create --directory "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w --mtime="@$date" "$name" |
  gzip -9n >"$work/$name.tar.gz"
mv "$work/$name.tar.gz" build/package/
echo "$PWD/build/package/$name.tar.gz"
