pmc_test(data SOURCES check_test.cpp citypersons_test.cpp coco_test.cpp crops_test.cpp formats_test.cpp
         image_test.cpp layouts_test.cpp masks_test.cpp LIBRARIES pmc::train)
add_dependencies(test_data data_app)
