strait_library(doctor examine.cpp gpus.cpp host.cpp render.cpp tables.cpp
               USES strait_launch strait_counters strait_builder strait_cache_tools strait_report)
set_source_files_properties(render.cpp PROPERTIES COMPILE_DEFINITIONS STRAIT_VERSION="${PROJECT_VERSION}")
