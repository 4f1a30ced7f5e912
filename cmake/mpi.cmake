# The MPI plug-in. The command runs where there is no MPI, and loads this only under mpirun.
set(MPI_CXX_SKIP_MPICXX ON)
# FindMPI ends the whole configuration if the wrapper is there without the headers.
find_program(SAMEBITS_MPICXX NAMES ${MPI_CXX_COMPILER} mpicxx mpic++ mpiCC
             HINTS ${MPI_HOME} ENV MPI_HOME ENV I_MPI_ROOT PATH_SUFFIXES bin NO_CACHE)
if(SAMEBITS_MPICXX)
  samebits_can_build(has_mpi MPI probe.cc "#include <mpi.h>\nint f() { return MPI_Finalize(); }\n"
                     ${SAMEBITS_MPICXX} -fPIC -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX)
  if(NOT has_mpi)
    return()
  endif()
endif()
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_library(samebits_mpi MODULE src/cluster/mpi_plugin.cpp)
  set_target_properties(samebits_mpi PROPERTIES CXX_VISIBILITY_PRESET hidden CXX_STANDARD 20
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(samebits_mpi PRIVATE samebits_internal MPI::MPI_CXX)
  target_link_options(samebits_mpi PRIVATE LINKER:--as-needed)
  add_dependencies(samebits_plugins samebits_mpi)
  list(APPEND samebits_plugin_files ${PROJECT_BINARY_DIR}/libsamebits_mpi.so)
endif()
