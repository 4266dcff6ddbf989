# Unlike the probes, this and the cache use the C++ library and its exceptions. What is loaded into a program
# links that statically, with hidden symbols.
function(strait_self_contained_library name)
  strait_in_process_library(${name} ${ARGN})
  target_compile_options(strait_${name} PRIVATE -fexceptions)
endfunction()

strait_self_contained_library(compiler headers.cpp inputs.cpp known_headers.cpp macros.cpp mentions.cpp rtc.cpp
                              USES strait_interpose Nettle::Nettle)
strait_library(targets targets.cpp USES strait_base)
