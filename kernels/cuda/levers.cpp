#include "pmc/kernels/cuda/levers.hpp"

#include <cstdlib>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {

Levers Levers::from_environment() {
  Levers levers;
  const std::map<std::string, bool*> by_name{{"products", &levers.products},   {"sums", &levers.sums},
                                             {"followers", &levers.followers}, {"side-by-side", &levers.side_by_side},
                                             {"updates", &levers.updates},     {"overlap", &levers.overlap},
                                             {"timing", &levers.timing},       {"checking", &levers.checking},
                                             {"cache", &levers.cache},         {"injection", &levers.injection},
                                             {"prefetch", &levers.prefetch},   {"priority", &levers.priority},
                                             {"wgmma", &levers.wgmma},         {"early-launch", &levers.early_launch}};
  const char* listed = std::getenv("PMC_CUDA_OFF");
  std::istringstream names(listed != nullptr ? listed : "");
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    if (!by_name.contains(name)) {
      std::vector<std::string> known;
      known.reserve(by_name.size());
      for (const auto& lever : by_name) known.push_back(lever.first);
      throw Error(formatted("PMC_CUDA_OFF names no lever \"{}\"; there are {}", name, joined(known, ", ")));
    }
    *by_name.at(name) = false;
  }
  return levers;
}

}  // namespace pmc::kernels::cuda
