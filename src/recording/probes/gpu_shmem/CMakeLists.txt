strait_gpu_layer(nvshmem.cpp rocshmem.cpp stream_calls.cpp)
