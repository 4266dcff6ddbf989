# It writes no recording, so it does without the recorder that strait_probe links.
_strait_loaded_library(strait_probe_kernel_counters MODULE kernel-counters
                       injection.cpp library.cpp output.cpp profiler.cpp selection.cpp)
target_link_libraries(strait_probe_kernel_counters PRIVATE strait_interpose ${IBERTY_LIBRARY})
target_include_directories(strait_probe_kernel_counters SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
# Otherwise libiberty declares a basename that conflicts with glibc's.
target_compile_definitions(strait_probe_kernel_counters PRIVATE HAVE_DECL_BASENAME=1)
strait_layout_check(layout_check.cpp)
