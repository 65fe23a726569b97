pmc_test(engine SOURCES boxes_test.cpp control_groups_test.cpp file_test.cpp graph_test.cpp pictures_test.cpp
         safetensors_test.cpp LIBRARIES pmc::engine)
