strait_library(analysis
  batches.cpp call_sums.cpp call_tree.cpp collectives.cpp counter_track.cpp diagnosis.cpp
  diff.cpp gpu.cpp gpu_launches.cpp gpu_lines.cpp
  no_core.cpp overview.cpp problems.cpp process_pass.cpp profile.cpp
  requests.cpp sample_timeline.cpp sample_tree.cpp sampled_work.cpp samples.cpp scaling.cpp self_times.cpp
  shares.cpp stack_groups.cpp standstill.cpp storage.cpp transport.cpp whereabouts.cpp
  findings/busy_polling.cpp findings/cpu_starved.cpp findings/exposed_communication.cpp findings/findings.cpp
  findings/gpu_gaps.cpp findings/gpu_idle.cpp findings/gpu_waits.cpp findings/host_timeline.cpp
  findings/host_works.cpp findings/idle_causes.cpp findings/idle_ledger.cpp
  findings/places.cpp findings/repeated_compile.cpp findings/slow_link.cpp findings/small_messages.cpp
  findings/storage_fallback.cpp
  USES strait_trace strait_parallel)
add_subdirectory(causes)
add_subdirectory(endpoints)
add_subdirectory(steps)
add_subdirectory(waits)

# These run for every call. Vectorising would reload in pairs what was just stored as words, which stalls.
set_source_files_properties(call_sums.cpp gpu.cpp gpu_launches.cpp findings/gpu_gaps.cpp findings/gpu_waits.cpp
                            findings/host_timeline.cpp findings/idle_ledger.cpp findings/small_messages.cpp
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-tree-slp-vectorize")
