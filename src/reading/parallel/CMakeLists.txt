strait_library(parallel
  for_each.cpp mpi_team.cpp
  USES strait_base Threads::Threads ${CMAKE_DL_LIBS})
