strait_gpu_layer(autograd.cpp)
