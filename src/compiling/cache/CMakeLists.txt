strait_self_contained_library(cache_core
  cache.cpp compiled.cpp disk.cpp local_store.cpp lock_file.cpp options.cpp pack.cpp shared_store.cpp
  USES strait_compiler strait_format Threads::Threads)
target_include_directories(strait_cache_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${zstd_INCLUDE_DIRS})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(strait_cache_core PRIVATE checksum_avx2.cpp)
  set_source_files_properties(checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

function(strait_link_cache target)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exception_memory.cpp)
  target_compile_options(${target} PRIVATE -fexceptions)
  target_link_libraries(${target} PRIVATE strait_cache_core ${ZSTD_ARCHIVE})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
endfunction()

# The C API. It stays loaded, since its thread and its exit handler outlive a dlclose.
add_library(strait_cache SHARED c_api.cpp)
_strait_in_process(strait_cache)
strait_link_cache(strait_cache)
target_include_directories(strait_cache PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_options(strait_cache PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--no-undefined,-z,nodelete)
set_target_properties(strait_cache PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${PROJECT_SOURCE_DIR}/include/strait/cache.h ${PROJECT_SOURCE_DIR}/include/strait/cache.hpp)
install(TARGETS strait_cache DESTINATION lib)

# For the commands.
strait_library(cache_tools rocfft.cpp rocfft_compile.cpp stores.cpp warm.cpp
               USES strait_cache_core strait_targets SQLite::SQLite3 PkgConfig::zstd)
