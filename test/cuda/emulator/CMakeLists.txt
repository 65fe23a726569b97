# The CUDA back end, built by the host's compiler against the emulator.

add_library(pmc_emulator_headers INTERFACE)
target_include_directories(pmc_emulator_headers SYSTEM BEFORE INTERFACE include)
# Kernels view memory as packs, and ask nvcc to unroll.
target_compile_options(pmc_emulator_headers INTERFACE -fno-strict-aliasing -Wno-unknown-pragmas)

set(sanitizers -fsanitize=address,alignment,bounds,integer-divide-by-zero,signed-integer-overflow -fno-sanitize-recover=all)

# What nvcc reads. Built as C++20, it holds those files to that standard where there is no nvcc.
add_library(pmc_emulated_kernels OBJECT kernels.cpp products.cpp)
set_target_properties(pmc_emulated_kernels PROPERTIES CXX_STANDARD 20)
target_link_libraries(pmc_emulated_kernels PRIVATE pmc_emulator_headers pmc::kernels)
target_compile_options(pmc_emulated_kernels PRIVATE ${sanitizers} -g1 -O1 -Werror=c++23-extensions)

# The loops that the emulator spends its time in.
add_library(pmc_emulator_loops OBJECT cublas.cpp fibre.cpp warp.cpp)
target_link_libraries(pmc_emulator_loops PRIVATE pmc_emulator_headers pmc::kernels)
target_compile_options(pmc_emulator_loops PRIVATE -O3 -fopenmp-simd -fno-sanitize=all)

add_library(pmc_emulator STATIC card.cpp cudnn.cpp executor.cpp streams.cpp)
target_link_libraries(pmc_emulator PUBLIC pmc_emulator_headers pmc::engine
                      PRIVATE pmc_cuda_host_code pmc_emulated_kernels pmc_emulator_loops nlohmann_json::nlohmann_json)
target_compile_options(pmc_emulator PRIVATE ${sanitizers} -g1 -O1)
target_link_options(pmc_emulator PUBLIC ${sanitizers})
target_precompile_headers(pmc_emulator PRIVATE ${PMC_COMMON_HEADERS})

# The program takes the emulator in place of pmc::cuda.
function(pmc_emulate program)
  set_target_properties(${program} PROPERTIES PMC_EMULATED ON LINK_LIBRARY_OVERRIDE_pmc_emulator WHOLE_ARCHIVE)
  target_link_libraries(${program} PRIVATE pmc_emulator)
endfunction()
