# Builds libclearwing, its probe program, the TensorFlow plugin, and optionally the tests, examples
# and benchmarks. Sources are found by folder, so a new file needs no edit here.
cmake_minimum_required(VERSION 3.18)
project(clearwing VERSION 0.1.0 LANGUAGES C)

option(CLEARWING_TESTS "Build the C tests, which need cmocka and the OpenCL headers" OFF)
option(CLEARWING_WERROR "Treat compiler warnings as errors" OFF)
set(CLEARWING_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(WINDOWS_PYTHON "" CACHE PATH "With cmake/windows.cmake: the folder of a Python for Windows")
set(WINDOWS_CMOCKA "" CACHE PATH "With cmake/windows.cmake: where cmocka for Windows is installed")
set(CLEARWING_PACKAGE_LIB "clearwing/lib" CACHE STRING "The libraries' place in the Python package")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Everything lands in one folder and finds its neighbours there, so the folder can be moved.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
# The host must round as kernels do, which contract nothing.
add_compile_options(-ffp-contract=off)
# GCC would copy and clear each layout with a string instruction, which is slow to start.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-mstringop-strategy=libcall)
endif()
# An op makes dozens of calls to the public functions, which nothing replaces.
add_compile_options("$<$<PLATFORM_ID:Linux>:-fno-plt;-fno-semantic-interposition>")
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${CLEARWING_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE CW_VERSION="${PROJECT_VERSION}")
if(CLEARWING_SANITIZE)
  add_compile_options(-fsanitize=${CLEARWING_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1)
  add_link_options(-fsanitize=${CLEARWING_SANITIZE})
endif()

string(TOLOWER "${CMAKE_SYSTEM_NAME}" system)
add_library(clearwing_platform STATIC src/support/platform/${system}.c)
target_include_directories(clearwing_platform PUBLIC src)
if(WIN32)
  # Formats are C's, not Microsoft's, and longjmp has no frames of C++ to unwind.
  add_compile_definitions(__printf__=__gnu_printf__ __USE_MINGW_SETJMP_NON_SEH)
  add_compile_options("-DCW_API=__declspec(dllexport)")
else()
  find_package(Threads REQUIRED)
  target_link_libraries(clearwing_platform PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
endif()

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS src/*.cl src/*.profile)
list(FILTER embedded_files EXCLUDE REGEX "/src/cuda/")
set(generated "${CMAKE_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/embedded.c"
  BYPRODUCTS "${generated}/embedded.h"
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${embedded_files}" "-DOUTPUT=${generated}"
          -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${embedded_files} cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     src/support/*.c src/preprocessor/*.c src/driver/*.c src/kernels/*.c src/engine/*.c
     src/ops/*.c src/instruments/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(driver/probe|support/platform)/")
add_library(clearwing_objects OBJECT ${library_sources} "${generated}/embedded.c")
target_include_directories(clearwing_objects PUBLIC include src "${generated}")
target_link_libraries(clearwing_objects PUBLIC clearwing_platform)

# The same code with its internals reachable, for the probe, tests and benchmarks.
add_library(clearwing_internal STATIC)
target_link_libraries(clearwing_internal PUBLIC clearwing_objects)

file(GLOB probe_sources CONFIGURE_DEPENDS src/driver/probe/*.c src/checks/*.c)
add_executable(clearwing-probe ${probe_sources})
target_link_libraries(clearwing-probe PRIVATE clearwing_internal)

add_library(clearwing SHARED)
# The number changes only if a program built against an earlier release would break.
set_target_properties(clearwing PROPERTIES SOVERSION 0)
target_include_directories(clearwing PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(clearwing PRIVATE clearwing_objects)
# Drivers' threads and the exit handler outlive any dlclose.
target_link_options(clearwing PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete,-Bsymbolic-functions>)
add_dependencies(clearwing clearwing-probe)
set(package_targets clearwing clearwing-probe)

file(GLOB_RECURSE tensorflow_sources CONFIGURE_DEPENDS src/tensorflow/*.c)
if(tensorflow_sources)
  add_library(clearwing_tensorflow MODULE ${tensorflow_sources})
  target_include_directories(clearwing_tensorflow PRIVATE src/tensorflow)
  target_link_libraries(clearwing_tensorflow PRIVATE clearwing clearwing_platform)
  list(APPEND package_targets clearwing_tensorflow)
endif()

include(cmake/fft.cmake)
include(cmake/cuda.cmake)

# The extensions keep to the stable ABI, so any Python's headers from 3.10 on will do.
if(WINDOWS_PYTHON)
  find_package(Python 3.10 COMPONENTS Interpreter REQUIRED)
  add_library(Python::Module INTERFACE IMPORTED)
  target_include_directories(Python::Module INTERFACE "${WINDOWS_PYTHON}/include")
  target_link_libraries(Python::Module INTERFACE "${WINDOWS_PYTHON}/libs/python3.lib")
  target_compile_definitions(Python::Module INTERFACE MS_WIN64)
else()
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
endif()
if(TARGET Python::Module)
  file(GLOB array_sources CONFIGURE_DEPENDS src/python/*.c src/extension/*.c)
  file(GLOB_RECURSE torch_sources CONFIGURE_DEPENDS src/torch/*.c src/extension/*.c)
  foreach(extension array torch)
    add_library(clearwing_${extension} MODULE ${${extension}_sources})
    target_link_libraries(clearwing_${extension} PRIVATE clearwing Python::Module clearwing_platform)
    list(APPEND package_targets clearwing_${extension})
  endforeach()
elseif(SKBUILD)
  message(FATAL_ERROR "Python's headers are missing; on Debian or Ubuntu, install python3-dev")
endif()

add_custom_target(libraries)
if(Python_Interpreter_FOUND)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/* src/*.h)
  add_custom_command(
    OUTPUT "${generated}/binding.py"
    COMMAND Python::Interpreter "${PROJECT_SOURCE_DIR}/scripts/c_binding.py" "${CMAKE_C_COMPILER}"
            "${generated}/binding.py"
    DEPENDS ${headers} scripts/c_binding.py
    VERBATIM)
  add_custom_target(binding ALL DEPENDS "${generated}/binding.py")
  add_dependencies(libraries binding)
  set(package_binding "${generated}/binding.py")
endif()
add_dependencies(libraries ${package_targets})
include(cmake/install.cmake)

# Each C file in examples/ and bench/ is a program, built on request: example_NAME, bench_NAME.
function(add_programs folder prefix library)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_custom_target(${folder})
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${prefix}_${name} EXCLUDE_FROM_ALL "${source}")
    target_link_libraries(${prefix}_${name} PRIVATE ${library} clearwing_platform)
    add_dependencies(${prefix}_${name} clearwing-probe)
    add_dependencies(${folder} ${prefix}_${name})
  endforeach()
endfunction()
add_programs(examples example clearwing)
add_programs(bench bench clearwing_internal)

if(CLEARWING_TESTS)
  enable_testing()
  include(cmake/tests.cmake)
endif()
