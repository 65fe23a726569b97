target_sources(pmc_train PRIVATE annotations.cpp augment.cpp augmenter.cpp compose.cpp depth.cpp exports.cpp ground.cpp
               heights.cpp output.cpp pipeline.cpp placement.cpp preview.cpp scene.cpp shapes.cpp survey.cpp)
