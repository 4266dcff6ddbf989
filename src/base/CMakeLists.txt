strait_library(base console.cpp files.cpp rocm.cpp shell.cpp text.cpp units.cpp USES fmt::fmt)
