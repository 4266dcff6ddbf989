strait_probe(rtc programs.cpp wrappers.cpp)
strait_link_cache(strait_probe_rtc)
target_link_libraries(strait_probe_rtc PRIVATE strait_hooks)
