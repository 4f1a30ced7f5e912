find_package(GTest REQUIRED)

function(samebits_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_tests PRIVATE samebits samebits_internal GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

# Every build of tools/test-matrix runs this one, so it needs nothing but GoogleTest.
samebits_test(conformance)
# Fully optimised, its emulated vectors take longer to compile than everything else.
set_source_files_properties(conformance/wide_kernels.cc
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

option(SAMEBITS_UNIT_TESTS "Build the tests that need MPFR too" ON)
if(SAMEBITS_UNIT_TESTS)
  find_library(MPFR_LIBRARY mpfr REQUIRED)
  samebits_test(unit ${MPFR_LIBRARY})
endif()

# Only so that the linters know how the example is compiled.
add_library(example_object OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/fit.cc)
target_link_libraries(example_object PRIVATE samebits)
