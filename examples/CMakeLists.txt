# A project of its own, as a user's would be.
cmake_minimum_required(VERSION 3.24)
project(samebits_example LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(samebits REQUIRED)
endif()
foreach(name IN ITEMS fit minimize burgers convolution adagrad)
  add_executable(${name}_example ${name}.cc)
  target_link_libraries(${name}_example PRIVATE samebits::samebits)
endforeach()
