strait_library(library_query inspect.cpp select.cpp
               USES strait_builder strait_library_runtime strait_counters strait_report)
