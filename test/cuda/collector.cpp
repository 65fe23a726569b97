#include "pmc/test/cuda/collector.hpp"

#include <algorithm>

#include "pmc/kernels/format.hpp"
#include "pmc/kernels/reference/reference.hpp"

namespace pmc::test {

kernels::Routine Collector::choose(const kernels::Kernel& kernel) {
  kernels::Kernel nameless = kernel;
  for (View* view : views_of(nameless)) view->id = -1;
  if (std::ranges::find(kernels_, nameless) == kernels_.end()) kernels_.push_back(nameless);
  return kernels::reference::choose(kernel);
}

std::vector<View*> views_of(kernels::Kernel& kernel) {
  const Operands operands = kernels::operands_of(kernel);
  std::vector<View*> views = operands.reads;
  views.append_range(operands.writes);
  views.append_range(operands.updates);
  return views;
}

std::string describe(kernels::Kernel kernel) {
  const std::vector<View*> views = views_of(kernel);
  std::string text = formatted("{} {}", kernels::name_of(kernel), name_of(views.front()->dtype));
  for (const View* view : views) text += formatted(" {}x{}x{}x{}", view->n, view->h, view->w, view->c);
  return text;
}

}  // namespace pmc::test
