include_directories(${PROJECT_SOURCE_DIR})

add_executable(softmax_benchmark softmax.cc)
target_link_libraries(softmax_benchmark PRIVATE samebits samebits_internal)

add_executable(burgers_benchmark EXCLUDE_FROM_ALL burgers.cc)
target_link_libraries(burgers_benchmark PRIVATE samebits samebits_internal)

find_package(Threads REQUIRED)
add_executable(limits_benchmark EXCLUDE_FROM_ALL limits.cc)
target_compile_features(limits_benchmark PRIVATE cxx_std_20)
target_compile_options(limits_benchmark PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(limits_benchmark PRIVATE Threads::Threads)

find_library(SLEEF_LIBRARY sleef)
if(SLEEF_LIBRARY)
  add_executable(functions_benchmark EXCLUDE_FROM_ALL functions.cc)
  target_compile_options(functions_benchmark PRIVATE -march=native)
  target_link_libraries(functions_benchmark PRIVATE samebits ${SLEEF_LIBRARY})
endif()

find_library(OPENBLAS_LIBRARY openblas)
if(OPENBLAS_LIBRARY)
  add_executable(dot_benchmark EXCLUDE_FROM_ALL dot.cc)
  target_link_libraries(dot_benchmark PRIVATE samebits samebits_fmt ${OPENBLAS_LIBRARY})
endif()

find_package(Ceres QUIET)
find_library(LBFGS_LIBRARY lbfgs)
find_path(LBFGSPP_INCLUDE_DIR LBFGS.h)
if(Ceres_FOUND AND LBFGS_LIBRARY AND LBFGSPP_INCLUDE_DIR)
  add_executable(optimiser_benchmark EXCLUDE_FROM_ALL optimiser.cc optimiser_peers.cc)
  target_link_libraries(optimiser_benchmark PRIVATE
    samebits samebits_internal Ceres::ceres ${LBFGS_LIBRARY})
  # LBFGS++ is all headers, so it gets this processor's vectors and FMAs.
  set_source_files_properties(optimiser_peers.cc
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "-march=native;-ffp-contract=fast;-Wno-maybe-uninitialized")
endif()
