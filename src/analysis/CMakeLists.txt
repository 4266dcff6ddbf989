strait_library(analysis call_tree.cpp messages.cpp problems.cpp profile.cpp requests.cpp USES strait_trace strait_parallel)
