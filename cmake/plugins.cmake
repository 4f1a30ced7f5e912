# The GPU plug-ins. Each is one source, compiled by its vendor's compiler and never linked to the
# library. Without the floating-point flags below, they would not give the CPU's bits.
set(SAMEBITS_TOOLCHAINS "$ENV{SAMEBITS_TOOLCHAINS}" CACHE PATH "What tools/install-toolchains filled")
set(SAMEBITS_CUDA_CODE -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=sm_90
    -gencode=arch=compute_90,code=compute_90
    CACHE STRING "The GPUs to compile for. The driver compiles compute_75 for any since Turing")
set(SAMEBITS_SYCL_TARGETS spir64 CACHE STRING "The value of -fsycl-targets")

function(samebits_plugin name compiler source)
  set(plugin ${PROJECT_BINARY_DIR}/libsamebits_${name}.so)
  set(source ${PROJECT_SOURCE_DIR}/src/backends/gpu/plugins/${source})
  add_custom_command(OUTPUT ${plugin} DEPENDS ${source} DEPFILE ${plugin}.d VERBATIM
    COMMAND ${compiler} -std=c++20 -O2 -DNDEBUG -shared ${ARGN} "-DSAMEBITS_VERSION=\"${PROJECT_VERSION}\""
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
            -MD -MF ${plugin}.d -MT ${plugin} ${source} -o ${plugin}
    COMMENT "Building the ${name} plug-in")
  add_custom_target(samebits_${name} ALL DEPENDS ${plugin})
  add_dependencies(samebits_plugins samebits_${name})
  set(samebits_plugin_files ${samebits_plugin_files} ${plugin} PARENT_SCOPE)
endfunction()

find_program(SAMEBITS_NVCC nvcc HINTS ${SAMEBITS_TOOLCHAINS}/cuda/bin PATHS /usr/local/cuda/bin)
if(SAMEBITS_NVCC)
  execute_process(COMMAND ${SAMEBITS_NVCC} --version OUTPUT_VARIABLE nvcc_says)
  string(REGEX MATCH "release ([0-9.]+)" nvcc_says "${nvcc_says}")
  if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.9)  # 12.4 crashes on the elementary functions.
    samebits_can_build(has_cuda CUDA probe.cu "#include <span>\n__global__ void f() {}\n"
                       ${SAMEBITS_NVCC} -std=c++20 ${SAMEBITS_CUDA_CODE} -Xcompiler=-fPIC)
  else()
    message(WARNING "The CUDA plug-in is not built, since ${SAMEBITS_NVCC} is not 12.9 or later.")
  endif()
endif()
if(has_cuda)
  # The PTX stays readable, so that a test can check its arithmetic without a GPU.
  samebits_plugin(cuda ${SAMEBITS_NVCC} cuda.cu ${SAMEBITS_CUDA_CODE} --threads=2 --no-compress
    -fmad=false -ftz=false -prec-div=true -prec-sqrt=true --expt-relaxed-constexpr
    -Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off -Xlinker=--exclude-libs,ALL,-z,defs
    $<IF:$<BOOL:${SAMEBITS_WERROR}>,-Werror=all-warnings,-Wreorder>)
endif()

find_program(SAMEBITS_ICPX icpx HINTS ${SAMEBITS_TOOLCHAINS}/sycl/bin)
if(SAMEBITS_ICPX)
  samebits_can_build(has_sycl SYCL probe.cpp "#include <span>\n#include <sycl/version.hpp>\n"
                     ${SAMEBITS_ICPX} -std=c++20 -fsycl -fsycl-targets=${SAMEBITS_SYCL_TARGETS}
                     -foffload-fp32-prec-div -fPIC)
endif()
if(has_sycl)
  cmake_path(GET SAMEBITS_ICPX PARENT_PATH icpx_folder)
  # Optimised before it becomes SPIR-V, pow takes a negative subnormal number for a positive one.
  # The driver's compiler optimises the kernels all the same.
  samebits_plugin(sycl ${SAMEBITS_ICPX} sycl.cpp -fsycl -fsycl-targets=${SAMEBITS_SYCL_TARGETS}
    -fsycl-device-code-split=per_kernel -fno-sycl-id-queries-fit-in-int -fno-sycl-early-optimizations
    -fp-model=precise -ffp-contract=off -foffload-fp32-prec-div -foffload-fp32-prec-sqrt
    -fPIC -fvisibility=hidden -Wl,-rpath,${icpx_folder}/../lib
    -Wall -Wextra -Wno-overriding-option -Wno-pass-failed $<IF:$<BOOL:${SAMEBITS_WERROR}>,-Werror,-Wno-error>)
endif()
