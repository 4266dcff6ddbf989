strait_probe(ucx callbacks.cpp library.cpp receives.cpp sends.cpp stand_ins.cpp unused.cpp)
target_link_libraries(strait_probe_ucx PRIVATE strait_wrappers)
strait_layout_check(layout_check.cpp)
