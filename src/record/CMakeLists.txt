strait_in_process_library(record
  clock.cpp configuration.cpp definitions.cpp log_file.cpp modules.cpp system.cpp thread_log.cpp totals.cpp
  word_map.cpp
  USES strait_format Threads::Threads)
