strait_gpu_layer(errand.cpp exceptions.cpp monitor.cpp nvml.cpp sampler.cpp smi.cpp)
strait_layout_check(layout_check.cpp)
