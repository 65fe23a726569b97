find_package(yaml-cpp REQUIRED GLOBAL)
find_package(pugixml REQUIRED GLOBAL)

target_sources(pmc_train PRIVATE augmented.cpp catalog.cpp census.cpp check.cpp citypersons.cpp citypersons_mat.cpp
               cityscapes_files.cpp coco.cpp coco_catalog.cpp coco_mask.cpp crop_store.cpp crops.cpp dataset.cpp demo.cpp
               folders.cpp frame.cpp label_mapping.cpp labelme.cpp ledger.cpp listing.cpp maps.cpp masks.cpp splits.cpp
               street_scene.cpp voc.cpp yolo.cpp)
# yaml-cpp's target has had a namespace since 0.8.
target_link_libraries(pmc_train PRIVATE pugixml::pugixml ${YAML_CPP_LIBRARIES})

# matio brings HDF5 with it, and serves only CityPersons' .mat files.
option(PMC_MATIO "Read .mat files, if matio is found" ON)
find_path(MATIO_INCLUDE_DIR matio.h)
find_library(MATIO_LIBRARY matio)
if(PMC_MATIO AND MATIO_INCLUDE_DIR AND MATIO_LIBRARY)
  message(STATUS "matio: ${MATIO_LIBRARY}")
  target_include_directories(pmc_train SYSTEM PRIVATE ${MATIO_INCLUDE_DIR})
  target_link_libraries(pmc_train PRIVATE ${MATIO_LIBRARY})
  target_compile_definitions(pmc_train PRIVATE PMC_WITH_MATIO=1)
else()
  message(STATUS "matio: not used, so CityPersons' boxes are read from JSON only")
endif()
