strait_library(trace
  chunk_loader.cpp clipper.cpp contexts.cpp definitions.cpp frames.cpp members.cpp module_file.cpp names.cpp
  old_meanings.cpp owners.cpp process_ends.cpp process_reader.cpp recording.cpp stacks.cpp
  stored_locations.cpp symbols.cpp thread_reader.cpp timebase.cpp worker_groups.cpp workers.cpp
  USES strait_base strait_format_files PkgConfig::dw ${IBERTY_LIBRARY})
target_include_directories(strait_trace SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
# Otherwise libiberty declares a basename that conflicts with glibc's.
target_compile_definitions(strait_trace PRIVATE HAVE_DECL_BASENAME=1)
# Damaged numbers can make any reader's sums overflow. The sanitized build looks for that in sound recordings.
if(NOT STRAIT_SANITIZED)
  target_compile_options(strait_trace PUBLIC -fwrapv)
endif()
