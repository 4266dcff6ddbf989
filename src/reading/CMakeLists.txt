foreach(folder trace parallel analysis export report)
  add_subdirectory(${folder})
endforeach()
