target_sources(strait_analysis PRIVATE batched_stream.cpp message_ids.cpp stream.cpp)
