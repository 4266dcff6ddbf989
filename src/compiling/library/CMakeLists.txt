foreach(folder gemm logic runtime builder query)
  add_subdirectory(${folder})
endforeach()
