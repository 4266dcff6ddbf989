strait_in_process_library(format checksum.cpp secret_names.cpp secrets.cpp)
target_include_directories(strait_format SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# For the launcher and the readers, never for the probes.
strait_library(format_files chunk_file.cpp manifest.cpp masked_command.cpp
               USES strait_format PkgConfig::zstd nlohmann_json::nlohmann_json)
