cmake_minimum_required(VERSION 3.21)
project(consumer C)

find_package(Strait 0.1 REQUIRED COMPONENTS cache regions)
# As a subproject would.
find_package(Strait REQUIRED)

add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE Strait::cache Strait::library Strait::regions ${CMAKE_DL_LIBS})
add_custom_target(version ALL COMMAND Strait::strait --version)
