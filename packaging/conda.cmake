# A toolchain for glibc 2.28, from conda-forge. tarball.sh passes the two folders:
#   STRAIT_TOOLCHAIN  the compiler, the sysroot and most libraries
#   STRAIT_BORROWED   copies of the few that come from Debian

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES STRAIT_TOOLCHAIN STRAIT_BORROWED)
file(GLOB CMAKE_C_COMPILER ${STRAIT_TOOLCHAIN}/bin/*-conda-linux-gnu-gcc)
file(GLOB CMAKE_CXX_COMPILER ${STRAIT_TOOLCHAIN}/bin/*-conda-linux-gnu-g++)

# Nothing of this machine's may be found, because it was built for a later glibc.
set(CMAKE_PREFIX_PATH ${STRAIT_TOOLCHAIN} ${STRAIT_BORROWED})
set(CMAKE_LIBRARY_ARCHITECTURE ${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu)
set(CMAKE_FIND_ROOT_PATH ${CMAKE_PREFIX_PATH})
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_LIBDIR} ${STRAIT_TOOLCHAIN}/lib/pkgconfig)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${STRAIT_TOOLCHAIN}/include ${STRAIT_BORROWED}/include)
# Zydis names Zycore without a path, and uses nothing of it. CMake would take a link_directories() here for one of the
# compiler's own folders, and leave it out.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L\"${STRAIT_BORROWED}/lib/${CMAKE_LIBRARY_ARCHITECTURE}\"")
