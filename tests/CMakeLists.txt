# The unit tests. Those that run whole jobs are the test_*.py beside them, which pytest runs.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# A process of its own, because the recorder is configured once, when it loads.
add_executable(record_script recording/record/record_script.cpp)
target_link_libraries(record_script PRIVATE strait_record)

add_executable(unit_tests
  base/json_test.cpp base/text_test.cpp reading/analysis/coverage_test.cpp reading/export/sqlite_pages_test.cpp
  reading/analysis/track_test.cpp
  reading/findings/findings_test.cpp reading/trace/demangle_test.cpp reading/trace/meanings_test.cpp
  recording/format/secrets_test.cpp recording/format/varint_test.cpp recording/probes/gpu/masks_test.cpp
  recording/record/round_trip_test.cpp ../src/recording/probes/gpu/identity.cpp
  ../src/recording/probes/gpu/masks.cpp ../src/recording/probes/gpu/names.cpp)
target_link_libraries(unit_tests PRIVATE strait_export strait_launch GTest::gtest_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE RECORD_SCRIPT="$<TARGET_FILE:record_script>")
add_dependencies(unit_tests record_script)
add_test(NAME unit_tests COMMAND unit_tests)
set_tests_properties(unit_tests PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=2000")

add_executable(counters_tests kernels/formula_test.cpp kernels/reading_test.cpp kernels/recordings_test.cpp)
target_link_libraries(counters_tests PRIVATE strait_counters GTest::gtest_main)
target_compile_definitions(counters_tests PRIVATE RECORDINGS="${PROJECT_SOURCE_DIR}/../shared/data")
add_test(NAME counters_tests COMMAND counters_tests)

foreach(folder compiling/library/gemm compiling/library/logic compiling/library/runtime fuzz)
  add_subdirectory(${folder})
endforeach()
