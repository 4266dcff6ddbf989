strait_in_process_library(interpose real_symbol.cpp USES ${CMAKE_DL_LIBS})
