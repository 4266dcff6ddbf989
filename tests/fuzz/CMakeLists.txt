add_library(fuzz_targets STATIC cache.cpp chunk_mutation.cpp counters.cpp library.cpp recording.cpp settings.cpp target.cpp)
target_link_libraries(fuzz_targets PUBLIC strait_export strait_kernel_views strait_settings strait_cache_tools
                                          strait_library_logic strait_library_runtime)
strait_use_precompiled_headers(fuzz_targets)
target_compile_definitions(fuzz_targets PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

add_executable(fuzz_properties properties.cpp)
target_link_libraries(fuzz_properties PRIVATE fuzz_targets)
add_test(NAME fuzz_properties COMMAND fuzz_properties)

if(STRAIT_SANITIZED)
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_executable(threads threads.cpp)
target_link_libraries(threads PRIVATE strait_record strait_cache)
set_target_properties(threads PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
