# The kernels that it loads call back into it.
add_executable(gemm_tool gemm_tool.cpp)
target_include_directories(gemm_tool PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gemm_tool PRIVATE strait_gemm ${CMAKE_DL_LIBS})
set_target_properties(gemm_tool PROPERTIES ENABLE_EXPORTS ON)
