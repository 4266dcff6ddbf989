strait_in_process_library(interpose libraries.cpp real_symbol.cpp weak_references.cpp USES ${CMAKE_DL_LIBS})
# A tail call of dlsym would look as if the program had made it.
target_compile_options(strait_interpose PRIVATE -fno-optimize-sibling-calls)

# Apart, because it defines dlsym, which passes the names that it does not know on to the next library's.
# No two libraries may hook one name.
strait_in_process_library(hooks hooks.cpp USES strait_interpose)
# A hook must hold our wrapper's address, and dlsym must know our calls by their return address.
target_link_options(strait_hooks INTERFACE LINKER:-Bsymbolic-functions)
target_compile_options(strait_hooks PUBLIC -fno-optimize-sibling-calls)
