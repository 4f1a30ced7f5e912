# A project of its own, as a user's would be.
cmake_minimum_required(VERSION 3.24)
project(samebits_example LANGUAGES CXX)

find_package(samebits REQUIRED)
foreach(name IN ITEMS fit minimize)
  add_executable(${name}_example ${name}.cc)
  target_link_libraries(${name}_example PRIVATE samebits::samebits)
endforeach()
