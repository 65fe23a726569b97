pmc_library(layers baselines.cpp blocks.cpp cascade.cpp discriminator.cpp encoder.cpp generator.cpp inception.cpp
            pix2pixhd.cpp ps_gan.cpp scope.cpp vgg.cpp)
target_link_libraries(pmc_layers PUBLIC pmc::engine)
pmc_unite(pmc_layers)
