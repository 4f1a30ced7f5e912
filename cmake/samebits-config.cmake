# The library is static, so its users link what it links.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(OpenSSL COMPONENTS Crypto)
find_dependency(hwy)
find_dependency(fmt)

include(${CMAKE_CURRENT_LIST_DIR}/samebits-targets.cmake)
