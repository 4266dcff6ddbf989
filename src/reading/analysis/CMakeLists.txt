strait_library(analysis
  batches.cpp call_tree.cpp cancelled_sends.cpp counter_track.cpp sample_tree.cpp
  collectives.cpp compiles.cpp cpu_starved.cpp diagnosis.cpp diff.cpp gpu.cpp messages.cpp
  mpi_role.cpp overview.cpp problems.cpp process_sums.cpp profile.cpp
  requests.cpp sample_timeline.cpp samples.cpp shares.cpp
  storage.cpp transport.cpp habits/explain.cpp habits/explain_idle.cpp habits/gpu_gaps.cpp habits/habits.cpp
  habits/idle_gpu.cpp habits/messaging.cpp habits/places.cpp waits/blame.cpp waits/clock_fit.cpp
  waits/clocks.cpp waits/critical_path.cpp waits/hang.cpp waits/late_ranks.cpp waits/matching.cpp
  waits/member_reader.cpp waits/roster.cpp waits/sweep.cpp
  USES strait_trace strait_parallel)

# These run for every call. Vectorising would reload in pairs what was just stored as words, which stalls.
set_source_files_properties(process_sums.cpp habits/messaging.cpp waits/blame.cpp waits/matching.cpp
                            waits/member_reader.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
