strait_probe(loader children.cpp loads.cpp lookups.cpp probes.cpp references.cpp)
# It must know its own calls of dlsym by their return address, whichever tool comes before it.
target_compile_options(strait_probe_loader PRIVATE -fno-optimize-sibling-calls)
target_link_options(strait_probe_loader PRIVATE LINKER:-Bsymbolic-functions)
