strait_library(launch
  job_folder.cpp job_launcher.cpp packer.cpp placement.cpp probe_setup.cpp rank.cpp salvage.cpp spool.cpp
  supervisor.cpp
  USES strait_settings strait_format_files)
target_compile_definitions(strait_launch PRIVATE STRAIT_PROBE_FOLDER="${STRAIT_PROBE_FOLDER}")
