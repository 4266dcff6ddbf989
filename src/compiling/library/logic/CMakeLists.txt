pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
find_path(MSGPACK_INCLUDE_DIR msgpack/pack.hpp REQUIRED)

strait_library(library_logic
  catalog.cpp emitter.cpp find.cpp parse.cpp plain_rows.cpp plan.cpp serialize.cpp solution.cpp yaml_reader.cpp
  USES strait_gemm strait_targets strait_format PkgConfig::yaml)
target_include_directories(strait_library_logic SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
target_compile_definitions(strait_library_logic PRIVATE MSGPACK_NO_BOOST)
