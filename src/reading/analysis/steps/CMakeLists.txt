target_sources(strait_analysis PRIVATE cycles.cpp main_loop.cpp search.cpp slow_ranks.cpp steps.cpp time_split.cpp visits.cpp)
