add_subdirectory(emulator)

add_library(pmc_test_cuda STATIC collector.cpp)
target_link_libraries(pmc_test_cuda PUBLIC pmc_test_ops pmc::train)

# The same tests run on the emulator and, where there is one, on a GPU.
set(card_tests card.cpp ops_test.cpp routines_test.cpp step_test.cpp)
pmc_test(cuda_emulated SOURCES ${card_tests} device_test.cpp embedding_test.cpp emulator_test.cpp lanes_test.cpp
         plan_test.cpp tuner_test.cpp LIBRARIES pmc_test_cuda pmc_timing PARTS candidates kernels ops products step tuner)
pmc_emulate(test_cuda_emulated)

# emulated/ is laid out like a build, with programs that take the emulator for their GPU.
foreach(name bench data sample train)
  add_executable(${name}_emulated)
  target_link_libraries(${name}_emulated PRIVATE ${name}_main)
  set_target_properties(${name}_emulated PROPERTIES OUTPUT_NAME pmc_${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated/bin)
  pmc_emulate(${name}_emulated)
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/emulated/test)
file(CREATE_LINK ../../test/test_cuda_emulated ${PROJECT_BINARY_DIR}/emulated/test/test_cuda_gpu SYMBOLIC)

if(PMC_HAS_CUDA)
  pmc_test(cuda_gpu SOURCES ${card_tests} inception_test.cpp LIBRARIES pmc_test_cuda pmc_test_inception
           PARTS products)
  pmc_test(cuda_plans SOURCES plans_test.cpp LIBRARIES pmc_test_cuda)
  add_executable(describe_card describe_card.cpp)
  target_link_libraries(describe_card PRIVATE pmc::engine)
  set_target_properties(describe_card PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  foreach(target test_cuda_gpu test_cuda_plans describe_card)
    target_include_directories(${target} SYSTEM PRIVATE ${PMC_CUDA_INCLUDES})
  endforeach()
endif()
get_property(has_nccl GLOBAL PROPERTY PMC_HAS_NCCL)
if(has_nccl)
  pmc_test(cuda_nccl SOURCES card.cpp nccl_test.cpp LIBRARIES pmc_test_cuda pmc_ranks)
endif()
