#include <dlfcn.h>

#include "pmc/kernels/cuda/cublas.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {

void* cublas_function(const char* name) {
  // Never closed: the library registers its kernels with the driver.
  void* library = dlopen(formatted("libcublasLt.so.{}", CUBLAS_VER_MAJOR).c_str(), RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw Error(formatted("cannot load cuBLAS: {}. Install it, or add its folder to LD_LIBRARY_PATH", dlerror()));
  }
  return function;
}

}  // namespace pmc::kernels::cuda
