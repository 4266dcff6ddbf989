strait_library(base console.cpp files.cpp text.cpp units.cpp USES fmt::fmt)
