foreach(folder compiler cache library)
  add_subdirectory(${folder})
endforeach()
