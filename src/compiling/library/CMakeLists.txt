foreach(folder gemm logic runtime builder)
  add_subdirectory(${folder})
endforeach()
