add_executable(strait_list_mpi_exports list_exports.cpp)
target_link_libraries(strait_list_mpi_exports PRIVATE strait_options)
set_target_properties(strait_list_mpi_exports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT mpi_exports.inc COMMAND strait_list_mpi_exports mpi_exports.inc
                   DEPENDS strait_list_mpi_exports)

strait_probe(mpi
  call.cpp collectives.cpp communicators.cpp completion.cpp datatypes.cpp fortran.cpp gate.cpp library.cpp
  lifetimes.cpp members.cpp point_to_point.cpp requests.cpp substitutes.cpp transfers.cpp world.cpp
  wrappers.cpp mpi_exports.inc)
target_link_libraries(strait_probe_mpi PRIVATE strait_wrappers)
target_include_directories(strait_probe_mpi PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(fortran.cpp PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls)
strait_probe(pcontrol pcontrol.cpp)
target_link_libraries(strait_probe_pcontrol PRIVATE strait_wrappers)
