# pmc::cuda is the CUDA back end: kernels/cuda, and the Device around it. Without CUDA it only says that there is none.

# Its host code, which the emulator builds too.
set(host_code chooser.cpp convolution.cpp cublas.cpp cudnn.cpp levers.cpp product_routines.cpp runtime.cpp trial.cpp
              tuner.cpp)
set(kernels ${PROJECT_SOURCE_DIR}/kernels/cuda)
list(TRANSFORM host_code PREPEND ${kernels}/)
add_library(pmc_cuda_host_code INTERFACE)
target_sources(pmc_cuda_host_code INTERFACE ${host_code} cuda_choices.cpp cuda_device.cpp cuda_lanes.cpp cuda_model.cpp)

# Choices that were checked for one version of the kernels say nothing of another.
file(GLOB sources ${kernels}/* ${PROJECT_SOURCE_DIR}/kernels/ops/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set(version "${CMAKE_CUDA_COMPILER_VERSION} ${CMAKE_CUDA_ARCHITECTURES}")
foreach(source ${sources})
  file(SHA1 ${source} hash)
  string(SHA1 version "${version} ${hash}")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/pmc/kernels_version.hpp
     CONTENT "#pragma once\n\ninline constexpr auto kKernelsVersion = \"${version}\";\n")

if(PMC_HAS_CUDA)
  pmc_library(cuda ${kernels}/cublas_loader.cpp ${kernels}/fused.cu ${kernels}/product.cu)
  target_include_directories(pmc_cuda SYSTEM PRIVATE ${PMC_CUDA_INCLUDES})
  target_link_libraries(pmc_cuda PRIVATE $<BUILD_LOCAL_INTERFACE:pmc_cuda_host_code> ${PMC_CUDA_LIBRARIES}
                                         $<BUILD_LOCAL_INTERFACE:nlohmann_json::nlohmann_json>)
  set_target_properties(pmc_cuda PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF)
  # A kernel that spills registers or keeps an array in memory is reported.
  target_compile_options(pmc_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-warn-spills,-warn-lmem-usage>")
else()
  pmc_library(cuda cuda_absent.cpp)
endif()
target_link_libraries(pmc_cuda PRIVATE pmc::engine)

# The engine opens a GPU through this library, except in a program that has the property PMC_EMULATED.
target_link_libraries(pmc_engine INTERFACE $<$<NOT:$<BOOL:$<TARGET_PROPERTY:PMC_EMULATED>>>:pmc::cuda>)
