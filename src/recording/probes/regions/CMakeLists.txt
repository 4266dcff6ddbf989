# Part of the recorder, which every recorded program loads anyway.
target_sources(strait_record PRIVATE hooks.cpp)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/strait DESTINATION include)
file(COPY ${PROJECT_SOURCE_DIR}/include/strait DESTINATION ${PROJECT_BINARY_DIR}/include)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/strait/regions.h)
