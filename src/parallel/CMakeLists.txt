strait_library(parallel for_each.cpp USES Threads::Threads)
