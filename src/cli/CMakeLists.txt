add_executable(strait
  arguments.cpp avail.cpp cache.cpp cache_run.cpp cache_stores.cpp cache_warm.cpp collect.cpp diff.cpp
  doctor.cpp export.cpp instrument.cpp instrument_options.cpp job_outputs.cpp kernel.cpp
  kernel_collectors.cpp kernel_options.cpp kernel_profile.cpp kernel_profile_options.cpp library.cpp
  library_inspect.cpp library_select.cpp library_tensile.cpp main.cpp output_kinds.cpp report.cpp
  rocfft_helper.cpp run.cpp run_job.cpp run_rank.cpp settings.cpp)
target_link_libraries(strait PRIVATE strait_launch strait_instrument strait_export strait_kernel_views
                                     strait_cache_tools strait_builder strait_library_runtime strait_doctor)
strait_use_precompiled_headers(strait)
target_compile_definitions(strait PRIVATE STRAIT_VERSION="${PROJECT_VERSION}")
add_dependencies(strait strait_probe_mpi)
install(TARGETS strait DESTINATION bin)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${STRAIT_COMPAT_FOLDER})
foreach(name rocprof-sys-run rocprof-sys-sample rocprof-sys-instrument rocprof-sys-avail rocprof-compute
             TensileCreateLibrary)
  file(CREATE_LINK ../../../bin/strait ${PROJECT_BINARY_DIR}/${STRAIT_COMPAT_FOLDER}/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/${STRAIT_COMPAT_FOLDER}/ DESTINATION ${STRAIT_COMPAT_FOLDER})

# rocFFT starts its helper by a path, with no word for a command.
file(CREATE_LINK ../../bin/strait ${PROJECT_BINARY_DIR}/libexec/strait/rocfft_rtc_helper SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/libexec/strait/rocfft_rtc_helper DESTINATION libexec/strait)
