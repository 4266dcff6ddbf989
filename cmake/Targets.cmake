# Compiler settings, and the three kinds of target: libraries outside the user's process, libraries inside it,
# and the probes that are made of those.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs these two to cache what is compiled with a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# The build tree has the layout of an installation, and programs find each other by relative paths.
set(STRAIT_PROBE_FOLDER lib/strait)
set(STRAIT_COMPAT_FOLDER libexec/strait/compat)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(strait_options INTERFACE)
target_include_directories(strait_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(strait_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  $<$<BOOL:${STRAIT_WARNINGS_AS_ERRORS}>:-Werror>)
target_link_options(strait_options INTERFACE LINKER:--as-needed,--gc-sections)
# Before glibc 2.34 these are libraries of their own.
target_link_libraries(strait_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# The C++ library's headers take a third of the time of a compile, so they are compiled once, in src/base.
function(strait_use_precompiled_headers target)
  if(NOT target STREQUAL strait_base)
    target_link_libraries(${target} PRIVATE fmt::fmt)
    target_precompile_headers(${target} REUSE_FROM strait_base)
  endif()
endfunction()

function(_strait_static_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES")
  add_library(strait_${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(strait_${name} PUBLIC strait_options ${ARG_USES})
endfunction()

function(strait_library name)
  _strait_static_library(${name} ${ARGN})
  strait_use_precompiled_headers(strait_${name})
endfunction()

# Code that runs in the user's process needs no C++ runtime and exports nothing by accident.
# Vectorising would reload arguments that were just stored as words, a stall that costs as much as a clock read.
function(_strait_in_process target)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt
                                           -fasynchronous-unwind-tables -U_GLIBCXX_ASSERTIONS
                                           -fno-tree-vectorize -fno-tree-slp-vectorize)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
endfunction()

function(strait_in_process_library name)
  _strait_static_library(${name} ${ARGN})
  _strait_in_process(strait_${name})
endfunction()

# A library in lib/strait. The exports.map of the calling folder lists its symbols.
function(_strait_loaded_library target kind name)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} ${kind} ${ARGN})
  _strait_in_process(${target})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--no-undefined,-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME strait-${name} LINK_DEPENDS ${exports}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${STRAIT_PROBE_FOLDER}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} DESTINATION ${STRAIT_PROBE_FOLDER})
endfunction()

function(strait_probe layer)
  _strait_loaded_library(strait_probe_${layer} MODULE ${layer} ${ARGN})
  target_link_libraries(strait_probe_${layer} PRIVATE strait_record strait_interpose)
endfunction()

# The GPU layers share their state, and so are one library. Each folder adds its sources to it.
function(strait_gpu_layer)
  target_sources(strait_probe_gpu PRIVATE ${ARGN})
endfunction()

# Compiles static assertions about a vendor's headers. Each file is empty where its header is not installed.
function(strait_layout_check source)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME layer)
  add_library(strait_layout_${layer} OBJECT ${source})
  target_link_libraries(strait_layout_${layer} PRIVATE strait_options)
  foreach(root IN LISTS CMAKE_PREFIX_PATH ITEMS $ENV{CUDA_HOME} /usr/local/cuda $ENV{ROCM_PATH} /opt/rocm)
    foreach(folder include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
      if(IS_DIRECTORY ${root}/${folder})
        target_include_directories(strait_layout_${layer} SYSTEM PRIVATE ${root}/${folder})
      endif()
    endforeach()
  endforeach()
endfunction()
