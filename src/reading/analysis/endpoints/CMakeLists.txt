target_sources(strait_analysis PRIVATE batched_stream.cpp gpu_stream.cpp message_ids.cpp recent_work.cpp stream.cpp)
