strait_gpu_layer(buffers.cpp callbacks.cpp injection.cpp library.cpp)
strait_layout_check(layout_check.cpp)
