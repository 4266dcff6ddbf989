target_sources(strait_analysis PRIVATE
  blame.cpp clock_fit.cpp clocks.cpp critical_path.cpp delays.cpp gpu_hang.cpp gpu_reader.cpp hang.cpp job.cpp job_end.cpp
  late_gpus.cpp late_ranks.cpp matching.cpp rank_reader.cpp sweep.cpp wait_history.cpp wait_queue.cpp)

# These run for every call. Vectorising would reload in pairs what was just stored as words, which stalls.
set_source_files_properties(blame.cpp matching.cpp rank_reader.cpp wait_history.cpp wait_queue.cpp
                            TARGET_DIRECTORY strait_analysis PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
