strait_gpu_layer(call.cpp communicators.cpp handovers.cpp lifetimes.cpp operations.cpp wrappers.cpp)
strait_layout_check(layout_check.cpp)
