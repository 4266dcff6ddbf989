# strait_add_kernel_library(<target> LOGIC <folder> ARCH <target>...
#                           [OUTPUT <folder>] [LAYOUT lazy|separate|merged] [EXCLUDE_FROM_ALL]
#                           [INCLUDE_DIRECTORIES <folder>...] [DEFINITIONS <name[=value]>...]
#                           [OPTIONS <flag of `strait library build`>...] [DEPENDS <target or file>...])
#
# Adds a target that builds <OUTPUT>/library, whose path is in the target's property STRAIT_LIBRARY_FOLDER.
# docs/library.md has an example.

cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

function(strait_add_kernel_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "EXCLUDE_FROM_ALL" "LOGIC;OUTPUT;LAYOUT"
                        "ARCH;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS;DEPENDS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "strait_add_kernel_library: '${ARG_UNPARSED_ARGUMENTS}' was not expected.")
  endif()
  if(NOT DEFINED ARG_LOGIC OR NOT DEFINED ARG_ARCH)
    message(FATAL_ERROR "strait_add_kernel_library needs LOGIC and ARCH.")
  endif()
  if(NOT DEFINED ARG_OUTPUT)
    set(ARG_OUTPUT "${name}")
  endif()
  get_filename_component(logic "${ARG_LOGIC}" ABSOLUTE)
  get_filename_component(output "${ARG_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  if(CMAKE_GENERATOR MATCHES "Makefiles" AND "${logic}${output}" MATCHES ":")
    message(FATAL_ERROR "strait_add_kernel_library: Make cannot take a colon in LOGIC or OUTPUT. Rename the folder.")
  endif()
  set(work "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.strait")

  list(JOIN ARG_ARCH "," targets)
  set(flags --arch "${targets}" ${ARG_OPTIONS})
  if(DEFINED ARG_LAYOUT)
    list(APPEND flags --layout "${ARG_LAYOUT}")
  endif()
  foreach(folder IN LISTS ARG_INCLUDE_DIRECTORIES)
    get_filename_component(folder "${folder}" ABSOLUTE)
    list(APPEND flags --include "${folder}")
  endforeach()
  foreach(macro IN LISTS ARG_DEFINITIONS)
    list(APPEND flags --define "${macro}")
  endforeach()

  # The depfile cannot tell of a new file, and Make does not notice a changed command. So the names of the files and
  # the flags are kept in a file, which is written only when they change.
  set(files "${logic}")
  if(IS_DIRECTORY "${logic}")
    string(REGEX REPLACE "([][*?])" "[\\1]" folder "${logic}")
    set(patterns "*.[yY][aA][mM][lL]" "*.[yY][mM][lL]" "*.[sS]" "*.[hH][iI][pP]" "*.[cC][uU]")
    list(TRANSFORM patterns PREPEND "${folder}/")
    file(GLOB_RECURSE files FOLLOW_SYMLINKS CONFIGURE_DEPENDS ${patterns})
    list(FILTER files EXCLUDE REGEX "/CMakeFiles/|/(TensileLibrary|[.])[^/]*$")
  endif()
  file(CONFIGURE OUTPUT "${work}/request" CONTENT "@logic@\n@output@\n@flags@\n@files@\n" @ONLY)

  # CMake's Makefiles keep what earlier depfiles said, so a file that has gone would start a build for ever.
  set(forget "")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    set(forget COMMAND "${CMAKE_COMMAND}" -E rm -f
                       "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.dir/compiler_depend.internal")
  endif()
  add_custom_command(
    OUTPUT "${work}/built"
    COMMAND Strait::strait library build "${logic}" "${output}" ${flags} --depfile "${work}/built.d"
    COMMAND "${CMAKE_COMMAND}" -E touch "${work}/built"
    ${forget}
    DEPENDS "${work}/request" ${files} "$<TARGET_FILE:Strait::strait>" ${ARG_DEPENDS}
    DEPFILE "${work}/built.d"
    COMMENT "Building the kernel library ${name} for ${targets}"
    USES_TERMINAL VERBATIM)

  set(all ALL)
  if(ARG_EXCLUDE_FROM_ALL)
    set(all "")
  endif()
  add_custom_target(${name} ${all} DEPENDS "${work}/built")
  set_target_properties(${name} PROPERTIES STRAIT_LIBRARY_FOLDER "${output}/library")
endfunction()

cmake_policy(POP)
