cmake_minimum_required(VERSION 3.18)
project(clearwing VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
add_compile_options(-Wall -Wextra -Wshadow)
add_compile_definitions(_GNU_SOURCE CW_VERSION="${PROJECT_VERSION}")
find_package(Threads REQUIRED)

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS src/*.cl src/*.profile)
set(generated "${CMAKE_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/embedded.c"
  BYPRODUCTS "${generated}/embedded.h"
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${embedded_files}" "-DOUTPUT=${generated}"
          -P "${CMAKE_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${embedded_files} cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     src/support/*.c src/driver/*.c src/kernels/*.c src/engine/*.c)
add_library(clearwing SHARED ${library_sources} "${generated}/embedded.c")
target_include_directories(clearwing PUBLIC include PRIVATE src "${generated}")
target_link_libraries(clearwing PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
