add_library(pmc_bench_inputs STATIC synthetic.cpp)
target_link_libraries(pmc_bench_inputs PUBLIC pmc::engine)

add_library(pmc_timing STATIC blocks.cpp launches.cpp plan_summary.cpp report.cpp roofline.cpp timing.cpp)
target_link_libraries(pmc_timing PUBLIC pmc::train PRIVATE pmc_bench_inputs nlohmann_json::nlohmann_json)
pmc_unite(pmc_timing)
target_precompile_headers(pmc_timing PRIVATE ${PMC_COMMON_HEADERS})

add_executable(pmc_bench_decode decode.cpp)
target_link_libraries(pmc_bench_decode PRIVATE pmc::train)

# Debian's CMake package for oneDNN demands OpenCL, which the CPU does not need.
find_path(PMC_DNNL_INCLUDE oneapi/dnnl/dnnl.hpp)
find_library(PMC_DNNL_LIBRARY dnnl)
if(PMC_DNNL_INCLUDE AND PMC_DNNL_LIBRARY)
  message(STATUS "pmc: pmc_bench_onednn compares with ${PMC_DNNL_LIBRARY}")
  add_executable(pmc_bench_onednn onednn.cpp)
  target_include_directories(pmc_bench_onednn SYSTEM PRIVATE ${PMC_DNNL_INCLUDE})
  target_link_libraries(pmc_bench_onednn PRIVATE pmc_program OpenMP::OpenMP_CXX ${PMC_DNNL_LIBRARY})
else()
  message(STATUS "pmc: no pmc_bench_onednn: oneDNN was not found")
endif()
