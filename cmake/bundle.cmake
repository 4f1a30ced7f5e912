# The programs of tools/gpu-check, linked again so that they share one copy of the library.
add_library(bundled_library SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:samebits>)
target_link_libraries(bundled_library PRIVATE samebits)
set_target_properties(bundled_library PROPERTIES OUTPUT_NAME samebits LIBRARY_OUTPUT_DIRECTORY bundled)
add_custom_target(bundled_programs)

find_package(GTest REQUIRED)
foreach(path IN ITEMS samebits tests/conformance_tests benchmarks/softmax_benchmark
                      benchmarks/burgers_benchmark examples/burgers_example)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  string(REPLACE samebits samebits_command original ${name})
  add_executable(bundled_${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${original}>)
  target_link_libraries(bundled_${name} PRIVATE bundled_library samebits_internal)
  set_target_properties(bundled_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY bundled/${folder})
  add_dependencies(bundled_programs bundled_${name})
endforeach()
target_link_libraries(bundled_conformance_tests PRIVATE GTest::gtest_main)
