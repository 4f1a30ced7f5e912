# A project of its own, as a user's would be.
cmake_minimum_required(VERSION 3.24)
project(samebits_example LANGUAGES CXX)

find_package(samebits REQUIRED)
add_executable(fit_example fit.cc)
target_link_libraries(fit_example PRIVATE samebits::samebits)
