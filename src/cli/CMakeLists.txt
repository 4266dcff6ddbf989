add_executable(strait
  arguments.cpp avail.cpp cache.cpp collect.cpp diff.cpp doctor.cpp export.cpp focus.cpp instrument.cpp kernel.cpp
  kernel_analyze.cpp kernel_profile.cpp library.cpp library_select.cpp library_tensile.cpp main.cpp report.cpp run.cpp
  settings.cpp)
target_link_libraries(strait PRIVATE strait_job strait_kernel_profile strait_kernel_views strait_library_query
                                     strait_doctor CLI11::CLI11)
strait_use_precompiled_headers(strait)
target_compile_definitions(strait PRIVATE STRAIT_VERSION="${PROJECT_VERSION}")
add_dependencies(strait strait_probe_mpi)
install(TARGETS strait DESTINATION bin)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${STRAIT_COMPAT_FOLDER})
foreach(name rocprof-sys-run rocprof-sys-sample rocprof-sys-instrument rocprof-sys-avail rocprof-sys-python
             rocprof-compute TensileCreateLibrary)
  file(CREATE_LINK ../../../bin/strait ${PROJECT_BINARY_DIR}/${STRAIT_COMPAT_FOLDER}/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/${STRAIT_COMPAT_FOLDER}/ DESTINATION ${STRAIT_COMPAT_FOLDER})

# rocFFT starts its helper by a path, with no word for a command.
file(CREATE_LINK ../../bin/strait ${PROJECT_BINARY_DIR}/libexec/strait/rocfft_rtc_helper SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/libexec/strait/rocfft_rtc_helper DESTINATION libexec/strait)
