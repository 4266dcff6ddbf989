cmake_minimum_required(VERSION 3.21)
project(strait VERSION 0.1.0 LANGUAGES C CXX)

option(STRAIT_BUILD_TESTS "Build the unit tests" OFF)
option(STRAIT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
# Build scripts written for rocprofiler-systems pass these. MPI is always supported, and found at run time.
option(ROCPROFSYS_USE_MPI "Accepted and not needed" OFF)
option(ROCPROFSYS_USE_MPI_HEADERS "Accepted and not needed" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)
include(cmake/HipFile.cmake)

foreach(folder base compiling recording settings reading kernels job doctor cli)
  add_subdirectory(src/${folder})
endforeach()

include(cmake/Install.cmake)

if(STRAIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
