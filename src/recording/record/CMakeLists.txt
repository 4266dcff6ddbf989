# Shared, so that all the probes of a process write one log.
_strait_loaded_library(strait_record SHARED record
  clock.cpp configuration.cpp contexts.cpp core_watch.cpp cores.cpp definitions.cpp loaded_code.cpp
  log_file.cpp messages.cpp module_definition.cpp modules.cpp pause.cpp regions.cpp stacks.cpp system.cpp
  thread_claim.cpp thread_log.cpp ticker.cpp totals.cpp traced_call.cpp unplanned_copy.cpp unwind_rule.cpp
  unwinder.cpp word_map.cpp worker.cpp)
set_target_properties(strait_record PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(strait_record PRIVATE -fno-semantic-interposition)
# The sampler's handler may run on a stack that has no room for the loader to bind a function.
target_link_options(strait_record PRIVATE LINKER:-Bsymbolic-functions,-z,now)
target_link_libraries(strait_record PUBLIC strait_format Threads::Threads PRIVATE strait_interpose)
