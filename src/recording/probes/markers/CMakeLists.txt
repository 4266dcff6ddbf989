strait_gpu_layer(domains.cpp nvtx.cpp ranges.cpp)
strait_layout_check(layout_check.cpp)
