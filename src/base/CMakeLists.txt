strait_library(base
  console.cpp files.cpp output_file.cpp rocm.cpp scratch_guard.cpp shell.cpp text.cpp units.cpp
  USES fmt::fmt)
