foreach(folder trace parallel analysis export report outputs)
  add_subdirectory(${folder})
endforeach()
