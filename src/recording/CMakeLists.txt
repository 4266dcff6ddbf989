foreach(folder format interpose record python instrument launch)
  add_subdirectory(${folder})
endforeach()
foreach(layer mpi gpu cuda rocm markers pytorch ccl gpu_shmem storage telemetry kernel_counters ucx shmem sampling functions
              regions loader rtc)
  add_subdirectory(probes/${layer})
endforeach()
