strait_library(job cached_run.cpp instrument.cpp job_outputs.cpp run.cpp run_job.cpp run_rank.cpp
               USES strait_launch strait_outputs strait_cache_tools)
