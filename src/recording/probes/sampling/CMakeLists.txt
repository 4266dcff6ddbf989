if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  strait_probe(sampling collector.cpp descriptors.cpp looks.cpp options.cpp process_counters.cpp
                        signal_stack.cpp stack_log.cpp threads.cpp unsampled.cpp waiting.cpp watchdog.cpp
                        wrappers.cpp)
  # The handler may run on a stack that has no room for the loader to bind a function.
  target_link_options(strait_probe_sampling PRIVATE -Wl,-z,now)
endif()
