# A user's project: builds the C example against an installed Clearwing, and nothing of this tree.
cmake_minimum_required(VERSION 3.18)
project(line_fit LANGUAGES C)

find_package(clearwing 0.1 REQUIRED)
add_executable(line_fit ../../examples/line_fit.c)
target_link_libraries(line_fit PRIVATE clearwing::clearwing m)
