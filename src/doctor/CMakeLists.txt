strait_library(doctor examine.cpp gpus.cpp host.cpp tables.cpp
               USES strait_launch strait_counters strait_builder strait_cache_tools)
