strait_library(job cached_run.cpp hang_report.cpp hang_watch.cpp instrument.cpp job_outputs.cpp own_activity.cpp
               run.cpp run_job.cpp run_rank.cpp
               USES strait_launch strait_outputs strait_cache_tools)
