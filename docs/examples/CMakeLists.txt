# The examples, built against an installed Sluice.
cmake_minimum_required(VERSION 3.18)
project(examples C CXX Fortran)

find_package(sluice 0.1 REQUIRED)
add_executable(minimal minimal.c)
target_link_libraries(minimal sluice::client)
add_executable(minimal_f minimal.f90)
target_link_libraries(minimal_f sluice::fortran)

add_executable(forcing forcing.cpp)
target_link_libraries(forcing sluice::client)
