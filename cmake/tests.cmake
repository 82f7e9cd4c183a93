# Makes tests/FOLDER/test_NAME.c the program test_FOLDER_NAME, linked with the other C files of its
# folder and of tests/support, and registers it with CTest as FOLDER/NAME.
find_library(CMOCKA_LIBRARY NAMES cmocka-static cmocka NAMES_PER_DIR HINTS "${WINDOWS_CMOCKA}/lib" REQUIRED)
file(GLOB test_support CONFIGURE_DEPENDS tests/support/*.c tests/support/systems/${system}.c)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/tests"
     tests/test_*.c)
if(WIN32)
  # These are about the test driver, Linux's vendor libraries, rlimits or glibc's heap.
  list(FILTER test_sources EXCLUDE REGEX
       "test_(discovery|disks|endurance|poses|sweeps|watchdog|matrix_units)\\.c")
  include_directories(SYSTEM "${WINDOWS_CMOCKA}/include" "${outside_headers}")
  add_link_options(LINKER:--wrap=main)
endif()

function(register_test name program)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ARGN}" TIMEOUT 1200)
endfunction()

function(add_folder_library library folder)
  file(GLOB shared CONFIGURE_DEPENDS tests/${folder}/*.c)
  list(FILTER shared EXCLUDE REGEX "/test_[^/]*$")
  add_library(${library} STATIC ${shared} ${test_support})
  target_include_directories(${library} PUBLIC tests)
  target_link_libraries(${library} PUBLIC clearwing_internal ${CMOCKA_LIBRARY})
  target_link_options(${library} PUBLIC LINKER:--wrap=machine_cores)
  add_dependencies(${library} clearwing-probe)
endfunction()

foreach(source IN LISTS test_sources)
  get_filename_component(folder "${source}" DIRECTORY)
  string(REGEX REPLACE "/test_([^/]*)\\.c$" "/\\1" name "${source}")
  string(REPLACE "/" "_" program "test_${name}")
  string(REPLACE "/" "_" library "support_${folder}")
  if(NOT TARGET ${library})
    add_folder_library(${library} ${folder})
  endif()
  add_executable(${program} tests/${source})
  target_link_libraries(${program} PRIVATE ${library})
  if(name STREQUAL "kernels/matrix_units")
    set(posed "${PROJECT_SOURCE_DIR}/scripts/pose" "nvidia capability=80" ./${program})
    register_test(${name} "${posed}" BUILD=. CLEARWING_PROFILE=nvidia CLEARWING_FUSION=1
                  CLEARWING_CHECKS=0 CLEARWING_TEST_PAIRED=1)
  elseif(folder MATCHES "^(engine|kernels)")
    foreach(profile cpu gcn)
      register_test(${name}:${profile}:fused ${program} CLEARWING_PROFILE=${profile}
                    CLEARWING_FUSION=1 CLEARWING_TEST_PAIRED=1)
      register_test(${name}:${profile}:unfused ${program} CLEARWING_PROFILE=${profile}
                    CLEARWING_FUSION=0 CLEARWING_TEST_PAIRED=1)
      # Side by side, the two would each compile the kernels that they have in common.
      set_tests_properties(${name}:${profile}:fused ${name}:${profile}:unfused
                           PROPERTIES RESOURCE_LOCK ${name}:${profile})
    endforeach()
  else()
    register_test(${name} ${program})
  endif()
endforeach()

target_link_libraries(support_cuda PUBLIC clearwing_cuda)
if(WIN32)
  return()
endif()

file(GLOB mock_sources CONFIGURE_DEPENDS tests/driver/mock/*.c)
add_library(mock_driver MODULE ${mock_sources})
target_link_libraries(mock_driver PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
add_dependencies(support_driver mock_driver)
add_dependencies(test_kernels_matrix_units mock_driver)
# The sweeps fail the library's allocations, and nobody else's.
target_link_options(test_driver_sweeps PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)

add_executable(card_compiler tests/cards/compile.c)
target_link_libraries(card_compiler PRIVATE clearwing_internal)
