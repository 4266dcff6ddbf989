strait_library(trace
  chunk_loader.cpp definitions.cpp process_reader.cpp recording.cpp symbols.cpp thread_reader.cpp timebase.cpp
  USES strait_base strait_format_files PkgConfig::dw)
