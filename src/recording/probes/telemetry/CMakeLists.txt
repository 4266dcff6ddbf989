strait_gpu_layer(amd_libraries.cpp amd_smi.cpp background_task.cpp exceptions.cpp monitor.cpp nvml.cpp sampler.cpp
                 smi.cpp)
strait_layout_check(layout_check.cpp)
