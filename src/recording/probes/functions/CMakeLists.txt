if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()

strait_probe(functions calls.cpp load.cpp patch.cpp stubs.cpp)
# The hooks run with the program's vector registers live, so they may neither use them nor call libc.
set_source_files_properties(calls.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mno-sse;-mno-mmx;-fno-stack-protector")
# Its constructor runs before all others, and so before there is a thread that could run a half-written jump.
target_link_options(strait_probe_functions PRIVATE LINKER:-z,initfirst)
