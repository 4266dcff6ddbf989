add_executable(strait_list_shmem_exports list_exports.cpp)
target_link_libraries(strait_list_shmem_exports PRIVATE strait_options)
set_target_properties(strait_list_shmem_exports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT shmem_exports.inc COMMAND strait_list_shmem_exports shmem_exports.inc
                   DEPENDS strait_list_shmem_exports)

strait_probe(shmem call.cpp job.cpp routes.cpp teams.cpp wrappers.cpp shmem_exports.inc)
target_link_libraries(strait_probe_shmem PRIVATE strait_wrappers)
target_include_directories(strait_probe_shmem PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
