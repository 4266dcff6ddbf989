strait_library(builder build.cpp build_files.cpp code_objects.cpp output_folder.cpp own_files.cpp process.cpp
               sources.cpp toolchain.cpp units.cpp
               USES strait_library_logic strait_gemm strait_targets strait_cache_tools strait_parallel)
