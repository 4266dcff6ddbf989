strait_gpu_layer(background_task.cpp exceptions.cpp monitor.cpp nvml.cpp sampler.cpp smi.cpp)
strait_layout_check(layout_check.cpp)
