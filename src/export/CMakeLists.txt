strait_library(export export.cpp perfetto.cpp rocpd.cpp rocpd_schema.cpp sqlite_pages.cpp timemory.cpp
               USES strait_analysis SQLite::SQLite3 nlohmann_json::nlohmann_json)
