if(ROCPROFSYS_HIPFILE_SUPPORT)
  strait_gpu_layer(batches.cpp discovery.cpp files.cpp library.cpp mounts.cpp rules.cpp sampler.cpp statistics.cpp
                   transfers.cpp wrappers.cpp)
  strait_layout_check(layout_check.cpp)
endif()
