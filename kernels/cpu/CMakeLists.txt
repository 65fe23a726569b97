find_package(hwy REQUIRED)

target_sources(pmc_kernels PRIVATE block.cpp box.cpp correlation.cpp cpu.cpp direct.cpp gradient.cpp matrix.cpp
               pointwise.cpp reduction.cpp streaming.cpp team.cpp transform.cpp winograd.cpp winograd_gradient.cpp)
target_link_libraries(pmc_kernels PRIVATE hwy::hwy)
# Each instruction set compiles the vector kernels once more. This leaves AVX-512, AVX2, NEON and the baseline.
target_compile_definitions(pmc_kernels PRIVATE
  "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSE4|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# GCC would otherwise pair up these kernels' pointers in vector registers, whose units they need for arithmetic.
set_source_files_properties(block.cpp matrix.cpp transform.cpp TARGET_DIRECTORY pmc_kernels
                            PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize SKIP_PRECOMPILE_HEADERS ON)
