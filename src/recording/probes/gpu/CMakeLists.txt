strait_probe(gpu activity.cpp api_calls.cpp devices.cpp foreign_clock.cpp identity.cpp inventories.cpp launches.cpp
                 masks.cpp names.cpp options.cpp wrappers.cpp)
target_link_libraries(strait_probe_gpu PRIVATE strait_hooks)
