strait_in_process_library(interpose libraries.cpp real_symbol.cpp symbol_tables.cpp USES ${CMAKE_DL_LIBS})
# A tail call of dlsym would look as if the program had made it.
target_compile_options(strait_interpose PRIVATE -fno-optimize-sibling-calls)

# Apart, because it gives the probe that links it a private dlsym.
strait_in_process_library(wrappers hooks.cpp wrappers.cpp USES strait_interpose)
target_compile_options(strait_wrappers PRIVATE -fno-optimize-sibling-calls)

add_library(strait_hooks INTERFACE)
target_link_libraries(strait_hooks INTERFACE strait_wrappers)
# A hook must hold our wrapper's address, and a wrapper must be the caller of what it calls.
target_link_options(strait_hooks INTERFACE LINKER:-Bsymbolic-functions)
target_compile_options(strait_hooks INTERFACE -fno-optimize-sibling-calls)
