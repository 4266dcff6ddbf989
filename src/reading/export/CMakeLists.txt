strait_library(export
  batch_names.cpp cost.cpp folded.cpp otf2.cpp otf2_archive.cpp otf2_files.cpp otf2_job.cpp
  otf2_matching.cpp otf2_records.cpp perfetto.cpp perfetto_declarations.cpp rocpd.cpp rocpd_catalogue.cpp
  rocpd_schema.cpp sqlite_file.cpp sqlite_pages.cpp timemory.cpp volume_counters.cpp
  USES strait_analysis SQLite::SQLite3 nlohmann_json::nlohmann_json ${OTF2_LIBRARY})
target_include_directories(strait_export SYSTEM PRIVATE ${OTF2_INCLUDE_DIR})
