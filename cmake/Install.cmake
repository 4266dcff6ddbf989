# What an installation has beside the programs and libraries, which their own folders install. The build tree
# gets the same files, and none of them holds an absolute path.

set(_sources ${PROJECT_SOURCE_DIR}/packaging)

function(_strait_provide source path)
  configure_file(${source} ${PROJECT_BINARY_DIR}/${path} ${ARGN})
  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()

# A C interface: Strait::NAME for CMake and strait-NAME for pkg-config. Its library, if any, is strait_NAME.
function(_strait_c_interface name description)
  if(TARGET strait_${name})
    get_target_property(soversion strait_${name} SOVERSION)
    set(libraries "-L\${libdir} -lstrait_${name}")
    set(soname libstrait_${name}.so.${soversion})
  endif()
  _strait_provide(${_sources}/strait.pc.in lib/pkgconfig/strait-${name}.pc @ONLY)
  set(imports "${imports}_strait_import(${name} \"${soname}\")\n" PARENT_SCOPE)
endfunction()

_strait_c_interface(regions "Named regions and pauses in Strait's recordings")
_strait_c_interface(cache "A cache of compiled GPU kernels, shared by processes and jobs")
_strait_c_interface(library "Selects and launches the kernels of a library that Strait has built")

include(CMakePackageConfigHelpers)
_strait_provide(${_sources}/StraitConfig.cmake.in lib/cmake/Strait/StraitConfig.cmake @ONLY)
# Whatever is released keeps working, so a later version always serves.
write_basic_package_version_file(lib/cmake/Strait/StraitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lib/cmake/Strait/StraitConfigVersion.cmake DESTINATION lib/cmake/Strait)
_strait_provide(${CMAKE_CURRENT_LIST_DIR}/StraitLibrary.cmake lib/cmake/Strait/StraitLibrary.cmake COPYONLY)

_strait_provide(${_sources}/modulefile.in share/modulefiles/strait/${PROJECT_VERSION} @ONLY)
_strait_provide(${_sources}/completion.bash share/bash-completion/completions/strait COPYONLY)

add_custom_command(OUTPUT share/man/man1/strait.1
                   COMMAND ${_sources}/man_pages.sh $<TARGET_FILE:strait> share/man/man1
                   DEPENDS strait ${_sources}/man_pages.sh VERBATIM)
add_custom_target(strait_man_pages ALL DEPENDS share/man/man1/strait.1)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man DESTINATION share)

install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/strait)
install(DIRECTORY docs examples DESTINATION share/doc/strait PATTERN __pycache__ EXCLUDE)
# What the manual links to: the recording's layout, the tables of traced functions and the benchmarks' programs.
install(FILES src/recording/format/layout.h src/recording/format/mpi_rows.h src/recording/format/ccl_functions.h
              src/recording/format/meaning.h
        DESTINATION share/doc/strait/src/recording/format)
install(FILES src/reading/trace/old_meanings.cpp src/reading/trace/stored_locations.h
        DESTINATION share/doc/strait/src/reading/trace)
install(FILES bench/calls.c bench/melt.lammps DESTINATION share/doc/strait/bench)
install(FILES bench/gpu/plain_cupti.cu bench/gpu/train.py DESTINATION share/doc/strait/bench/gpu)
