strait_in_process_library(interpose real_symbol.cpp weak_references.cpp USES ${CMAKE_DL_LIBS})
