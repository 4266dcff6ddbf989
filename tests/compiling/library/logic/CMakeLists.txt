add_executable(write_catalogs write_catalogs.cpp)
target_link_libraries(write_catalogs PRIVATE strait_library_logic)

add_executable(logic_tests serialize_test.cpp)
target_link_libraries(logic_tests PRIVATE strait_library_logic GTest::gtest_main)
add_test(NAME logic_tests COMMAND logic_tests)
