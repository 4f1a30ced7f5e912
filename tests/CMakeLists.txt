find_package(GTest REQUIRED)

function(samebits_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_tests PRIVATE samebits samebits_internal GTest::gtest_main ${ARGN})
  target_compile_options(${name}_tests PRIVATE $<$<CONFIG:Release>:-O1>)  # Quicker to compile.
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

# Every build of tools/test-matrix runs this one, so it needs nothing but GoogleTest.
samebits_test(conformance)
option(SAMEBITS_WIDE_KERNELS "Test the paths of AVX-512 on emulated vectors too" ON)
target_compile_definitions(conformance_tests
  PRIVATE SAMEBITS_WIDE_KERNELS=$<BOOL:${SAMEBITS_WIDE_KERNELS}>)
set_source_files_properties(conformance/wide_kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "${kernel_options}")
if(NOT SAMEBITS_WIDE_KERNELS)
  set_source_files_properties(conformance/wide_kernels.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()

option(SAMEBITS_UNIT_TESTS "Build the tests that only the everyday build runs" ON)
if(SAMEBITS_UNIT_TESTS)
  find_library(MPFR_LIBRARY mpfr REQUIRED)
  samebits_test(unit ${MPFR_LIBRARY})
  add_library(minimize_bridge MODULE problems/bridge.cc)
  target_link_libraries(minimize_bridge PRIVATE samebits)
  add_library(operations_bridge MODULE operations/bridge.cc operations/cases.cc)
  target_include_directories(operations_bridge PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(operations_bridge PRIVATE -O0)  # Quicker to compile.
  target_link_libraries(operations_bridge PRIVATE samebits)
  add_library(faulty_disk MODULE command/faulty_disk.cc)
  target_compile_features(faulty_disk PRIVATE cxx_std_20)
  add_custom_target(test_helpers DEPENDS minimize_bridge operations_bridge faulty_disk)
endif()

# Clang only. tools/fuzz adds coverage to the whole build; without it, this still replays inputs.
option(SAMEBITS_FUZZ "Build the libFuzzer targets" OFF)
if(SAMEBITS_FUZZ)
  find_package(ZLIB REQUIRED)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
  add_executable(fuzz_targets ${fuzz_sources})
  target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fuzz_targets PRIVATE samebits samebits_internal ZLIB::ZLIB)
  target_link_options(fuzz_targets PRIVATE -fsanitize=fuzzer)
endif()
