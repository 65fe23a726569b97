pmc_library(kernels format.cpp kernel.cpp view.cpp reference/array.cpp reference/reference.cpp)
target_link_libraries(pmc_kernels PRIVATE OpenMP::OpenMP_CXX)
add_subdirectory(cpu)
