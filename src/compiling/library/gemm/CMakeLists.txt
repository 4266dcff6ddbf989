# Every generated source opens with the files of device/, in this order.
set(device_text "")
foreach(part platform values operand gemm)
  file(READ device/${part}.cuh text)
  string(APPEND device_text "${text}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS device/${part}.cuh)
endforeach()
file(CONFIGURE OUTPUT device_text.inc CONTENT "R\"device(@device_text@)device\"\n" @ONLY)

strait_library(gemm source.cpp tile.cpp USES strait_targets)
target_include_directories(strait_gemm PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
