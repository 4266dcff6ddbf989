strait_gpu_layer(buffers.cpp callbacks.cpp graph_nodes.cpp injection.cpp library.cpp)
strait_layout_check(layout_check.cpp)
