#include "pmc/kernels/cuda/cublas.hpp"

#include <array>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {
namespace {

/// result = a * b, where either factor may be transposed. Column-major, a view is a matrix of channels by pixels, and a
/// 1x1 filter one of inputs by outputs.
struct Product {
  View a, b, result;
  cublasOperation_t a_operation = CUBLAS_OP_N, b_operation = CUBLAS_OP_N;
};

Product product_of(const BareConv& conv) {
  switch (conv.result) {
    case BareConv::Result::y:
      return {.a = conv.filter, .b = conv.x, .result = conv.y, .a_operation = CUBLAS_OP_T};
    case BareConv::Result::x:
      return {.a = conv.filter, .b = conv.y, .result = conv.x};
    case BareConv::Result::filter:
      break;
  }
  return {.a = conv.x, .b = conv.y, .result = conv.filter, .b_operation = CUBLAS_OP_T};
}

}  // namespace

#define PMC_LOADED(name) reinterpret_cast<decltype(&(name))>(cublas_function(#name))

struct Cublas::Api {
  decltype(&cublasLtGetVersion) version = PMC_LOADED(cublasLtGetVersion);
  decltype(&cublasLtGetStatusString) status_string = PMC_LOADED(cublasLtGetStatusString);
  decltype(&cublasLtCreate) create = PMC_LOADED(cublasLtCreate);
  decltype(&cublasLtDestroy) destroy = PMC_LOADED(cublasLtDestroy);
  decltype(&cublasLtMatrixLayoutCreate) create_layout = PMC_LOADED(cublasLtMatrixLayoutCreate);
  decltype(&cublasLtMatrixLayoutDestroy) destroy_layout = PMC_LOADED(cublasLtMatrixLayoutDestroy);
  decltype(&cublasLtMatmulDescCreate) create_operation = PMC_LOADED(cublasLtMatmulDescCreate);
  decltype(&cublasLtMatmulDescSetAttribute) set_operation = PMC_LOADED(cublasLtMatmulDescSetAttribute);
  decltype(&cublasLtMatmulDescDestroy) destroy_operation = PMC_LOADED(cublasLtMatmulDescDestroy);
  decltype(&cublasLtMatmulPreferenceCreate) create_preference = PMC_LOADED(cublasLtMatmulPreferenceCreate);
  decltype(&cublasLtMatmulPreferenceSetAttribute) set_preference = PMC_LOADED(cublasLtMatmulPreferenceSetAttribute);
  decltype(&cublasLtMatmulPreferenceDestroy) destroy_preference = PMC_LOADED(cublasLtMatmulPreferenceDestroy);
  decltype(&cublasLtMatmulAlgoGetHeuristic) search = PMC_LOADED(cublasLtMatmulAlgoGetHeuristic);
  decltype(&cublasLtMatmul) multiply = PMC_LOADED(cublasLtMatmul);

  void check(cublasStatus_t status, std::string_view action) const {
    if (status != CUBLAS_STATUS_SUCCESS) throw Error(formatted("cuBLAS cannot {}: {}", action, status_string(status)));
  }

  Shared<cublasLtMatrixLayout_t> layout(const View& view) const {
    cublasLtMatrixLayout_t created = nullptr;
    const cudaDataType_t type = view.dtype == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F;
    check(create_layout(&created, type, view.c, view.pixels(), view.stride), "describe a matrix");
    return {created, destroy_layout};
  }

  Shared<cublasLtMatmulDesc_t> operation(const Product& product) const {
    cublasLtMatmulDesc_t created = nullptr;
    // CUBLAS_COMPUTE_32F never rounds float32 inputs to TF32.
    check(create_operation(&created, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describe a product");
    Shared<cublasLtMatmulDesc_t> owner(created, destroy_operation);
    const auto set = [&](cublasLtMatmulDescAttributes_t name, std::int32_t value) {
      check(set_operation(created, name, &value, sizeof value), "describe a product");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, product.a_operation);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product.b_operation);
    return owner;
  }

  Shared<cublasLtMatmulPreference_t> preference(std::uint64_t workspace_limit) const {
    cublasLtMatmulPreference_t created = nullptr;
    check(create_preference(&created), "take preferences");
    Shared<cublasLtMatmulPreference_t> owner(created, destroy_preference);
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      check(set_preference(created, name, &value, sizeof value), "take preferences");
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_limit);
    // A sum that is split meets again in float32, in a step of its own. Sums that are not split are always allowed.
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto name : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      set(name, std::uint32_t{kOperandAlignment});
    }
    return owner;
  }
};

bool is_matrix_product(const BareConv& conv) { return conv.filter.area() == 1 && conv.geometry == ConvGeometry{}; }

Cublas::Cublas() : api_(std::make_unique<const Api>()) { handle(nullptr); }

Cublas::~Cublas() = default;

std::string Cublas::version() const {
  const std::size_t number = api_->version();
  return formatted("cuBLAS {}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

cublasLtHandle_t Cublas::handle(cudaStream_t stream) {
  if (!handles_.contains(stream)) {
    cublasLtHandle_t created = nullptr;
    api_->check(api_->create(&created), "start on this card");
    handles_[stream].reset(created, api_->destroy);
  }
  return handles_.at(stream).get();
}

std::vector<LibraryPlan> Cublas::plans(const BareConv& conv) {
  const Product shape = product_of(conv);
  const auto operation = api_->operation(shape);
  const auto a = api_->layout(shape.a), b = api_->layout(shape.b), result = api_->layout(shape.result);
  std::array<cublasLtMatmulHeuristicResult_t, kMaxPlans> offers{};
  int count = 0;
  const cublasStatus_t status =
      api_->search(handle(nullptr), operation.get(), a.get(), b.get(), result.get(), result.get(),
                   api_->preference(conv.workspace_limit()).get(), offers.size(), offers.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  api_->check(status, "plan a product");

  std::vector<LibraryPlan> found;
  for (int rank = 0; rank < count; ++rank) {
    const cublasLtMatmulHeuristicResult_t offer = offers.at(rank);
    if (offer.state != CUBLAS_STATUS_SUCCESS) continue;
    const auto run = [=, this](const BareConv& bound, std::byte* workspace, cudaStream_t stream) {
      const Product product = product_of(bound);
      const float one = 1, zero = 0;
      api_->check(api_->multiply(handle(stream), operation.get(), &one, product.a.data, a.get(), product.b.data,
                                 b.get(), &zero, product.result.data, result.get(), product.result.data, result.get(),
                                 &offer.algo, workspace, offer.workspaceSize, stream),
                  "multiply");
    };
    found.push_back({.name = formatted("cublas offer {}", rank), .workspace_bytes = offer.workspaceSize, .run = run});
  }
  return found;
}

}  // namespace pmc::kernels::cuda
