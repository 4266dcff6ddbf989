strait_library(launch
  descendants.cpp functions_setup.cpp gpu_setup.cpp heartbeat.cpp job_folder.cpp job_launcher.cpp launcher_options.cpp layers.cpp
  mpi_setup.cpp orphans.cpp packer.cpp placement.cpp probe_setup.cpp process.cpp process_status.cpp rank.cpp rtc_setup.cpp
  salvage.cpp sampling_setup.cpp shmem_setup.cpp spool.cpp supervisor.cpp ucx_setup.cpp worker_launcher.cpp
  USES strait_settings strait_instrument strait_format_files)
target_compile_definitions(strait_launch PRIVATE STRAIT_PROBE_FOLDER="${STRAIT_PROBE_FOLDER}")
add_subdirectory(start_hook)
