find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(YAML_ARCHIVE libyaml.a REQUIRED)

strait_self_contained_library(library_runtime
  catalog.cpp document.cpp driver.cpp facts.cpp launcher.cpp library.cpp predicate.cpp select.cpp
  USES strait_interpose Threads::Threads ${YAML_ARCHIVE})
target_include_directories(strait_library_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(strait_library_runtime SYSTEM PRIVATE ${YAML_INCLUDE_DIR})
# A fused multiplication would move the ties between distances.
target_compile_options(strait_library_runtime PRIVATE -ffp-contract=off)

# The C API. It stays loaded, since its fork handlers outlive a dlclose.
add_library(strait_library SHARED c_api.cpp ${PROJECT_SOURCE_DIR}/src/compiling/cache/exception_memory.cpp)
_strait_in_process(strait_library)
target_compile_options(strait_library PRIVATE -fexceptions)
target_link_libraries(strait_library PRIVATE strait_library_runtime)
target_include_directories(strait_library PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_options(strait_library PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--no-undefined,-z,nodelete)
set_target_properties(strait_library PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS strait_library DESTINATION lib)
