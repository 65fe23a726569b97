#include "pmc/kernels/cuda/cudnn.hpp"

#include <algorithm>
#include <array>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {
namespace {

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  throw Error(formatted("cuDNN cannot {}: {} {}", action, cudnnGetErrorString(status), detail.data()));
}

}  // namespace

/// A backend descriptor. It keeps alive the descriptors that it was given, since cuDNN may point into them.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    check(cudnnBackendCreateDescriptor(type, &created), "create a descriptor");
    self_.reset(created, cudnnBackendDestroyDescriptor);
  }

  cudnnBackendDescriptor_t get() const { return self_.get(); }

  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::size_t count,
                  const void* values) {
    check(cudnnBackendSetAttribute(get(), name, type, static_cast<std::int64_t>(count), values),
          formatted("set attribute {}", static_cast<int>(name)));
    return *this;
  }
  template <class Value>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, Value value) {
    return set(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& set(cudnnBackendAttributeName_t name, std::initializer_list<std::int64_t> values) {
    return set(name, CUDNN_TYPE_INT64, values.size(), values.begin());
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part) {
    parts_.push_back(part.self_);
    parts_.insert(parts_.end(), part.parts_.begin(), part.parts_.end());
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
  }
  Descriptor& finalize(std::string_view action) {
    check(cudnnBackendFinalize(get()), action);
    return *this;
  }

  /// Fills at most `room` values, and returns how many there are.
  std::int64_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::int64_t room,
                    void* values) const {
    std::int64_t count = 0;
    check(cudnnBackendGetAttribute(get(), name, type, room, &count, values),
          formatted("read attribute {}", static_cast<int>(name)));
    return count;
  }
  std::int64_t integer(cudnnBackendAttributeName_t name) const {
    std::int64_t value = 0;
    read(name, CUDNN_TYPE_INT64, 1, &value);
    return value;
  }
  template <class Value>
  std::vector<Value> list(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type) const {
    std::vector<Value> found(read(name, type, 0, nullptr));
    if (!found.empty()) found.resize(read(name, type, std::ssize(found), found.data()));
    return found;
  }
  /// cuDNN fills in descriptors that the caller has created.
  std::vector<Descriptor> descriptors(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                      std::int64_t room) const {
    std::vector<Descriptor> found;
    std::vector<cudnnBackendDescriptor_t> raw;
    for (std::int64_t i = 0; i < room; ++i) {
      Descriptor& added = found.emplace_back(type);
      added.parts_ = parts_;
      added.parts_.push_back(self_);
      raw.push_back(added.get());
    }
    const auto filled = room > 0 ? read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, room, static_cast<void*>(raw.data())) : 0;
    found.erase(found.begin() + std::min(filled, room), found.end());
    return found;
  }

 private:
  std::vector<Shared<cudnnBackendDescriptor_t>> parts_;
  Shared<cudnnBackendDescriptor_t> self_;
};

namespace {

constexpr std::int64_t kX = 1, kFilter = 2, kY = 3;

/// cuDNN lists dimensions as NCHW (a filter's as KCRS) whatever the layout, which the strides give.
Descriptor tensor(const View& view, std::int64_t id) {
  const std::int64_t pixel = view.stride, row = pixel * view.w;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           view.dtype == DType::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {view.n, view.c, view.h, view.w})
      .set(CUDNN_ATTR_TENSOR_STRIDES, {row * view.h, 1, row, pixel})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {kOperandAlignment})
      .finalize("describe a tensor");
}

Descriptor convolution(const ConvGeometry& geometry) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {geometry.pad_h, geometry.pad_w})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {geometry.pad_h, geometry.pad_w})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {geometry.stride, geometry.stride})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
      .finalize("describe a convolution");
}

/// What cuDNN calls the parts of each direction, in the order of BareConv::Result.
struct Direction {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, filter, y, convolution, alpha, beta;
};
constexpr std::array<Direction, 3> kDirections{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

Descriptor operation(const BareConv& conv) {
  const Direction& names = kDirections.at(static_cast<std::size_t>(conv.result));
  return Descriptor(names.type)
      .set(names.x, tensor(conv.x, kX))
      .set(names.filter, tensor(conv.filter, kFilter))
      .set(names.y, tensor(conv.y, kY))
      .set(names.convolution, convolution(conv.geometry))
      .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
      .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
      .finalize("describe a convolution's operands");
}

/// Only notes known to be harmless pass. That leaves out atomics, sums in bf16, TF32 (the tensor cores' float32), the
/// rounding of FFT and Winograd, and engines that first compile a kernel or set up another library.
bool acceptable(const Descriptor& engine, DType compute) {
  const auto exact = [compute](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && compute == DType::bf16);
  };
  const auto ready = [](cudnnBackendBehaviorNote_t note) {
    return note == CUDNN_BEHAVIOR_NOTE_SUPPORTS_CUDA_GRAPH_NATIVE_API;
  };
  return std::ranges::all_of(
             engine.list<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE),
             exact) &&
         std::ranges::all_of(
             engine.list<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE), ready);
}

void execute(cudnnHandle_t handle, const Descriptor& plan, const BareConv& conv, std::byte* workspace) {
  const std::array<void*, 3> addresses{conv.x.data, conv.filter.data, conv.y.data};
  Descriptor operands(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  operands.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {kX, kFilter, kY})
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses.size(),
           static_cast<const void*>(addresses.data()))
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, static_cast<void*>(workspace))
      .finalize("bind a convolution");
  check(cudnnBackendExecute(handle, plan.get(), operands.get()), "run a convolution");
}

}  // namespace

Cudnn::Cudnn() { handle(nullptr); }

Cudnn::Cudnn(const std::string& card_json)
    : described_card_(std::make_unique<Descriptor>(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)) {
  described_card_->set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, card_json.size(), card_json.data())
      .finalize("read the description of a card");
}

Cudnn::~Cudnn() = default;

std::string Cudnn::describe_card() {
  const Descriptor card = described_card_ ? *described_card_
                                          : Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
                                                .set(CUDNN_ATTR_DEVICEPROP_HANDLE, CUDNN_TYPE_HANDLE, handle(nullptr))
                                                .finalize("describe the card");
  const std::vector<char> text = card.list<char>(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR);
  return {text.begin(), std::ranges::find(text, '\0')};
}

std::string Cudnn::version() {
  const std::size_t number = cudnnGetVersion();
  return formatted("cuDNN {}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

cudnnHandle_t Cudnn::handle(cudaStream_t stream) {
  if (!handles_.contains(stream)) {
    cudnnHandle_t created = nullptr;
    check(cudnnCreate(&created), "start on this card");
    const Shared<cudnnHandle_t> owner(created, cudnnDestroy);
    check(cudnnSetStream(created, stream), "take a stream");
    handles_[stream] = owner;
  }
  return handles_.at(stream).get();
}

std::vector<LibraryPlan> Cudnn::plans(const BareConv& conv, cudnnBackendHeurMode_t heuristic) {
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR), search(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  if (described_card_) {
    search.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *described_card_);
  } else {
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle(nullptr));
  }
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation(conv)).finalize("build a convolution's graph");
  search.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, heuristic);
  // A refusal to finalize, here or below, is one of cuDNN's ways to say that it has nothing for this shape.
  if (cudnnBackendFinalize(search.get()) != CUDNN_STATUS_SUCCESS) return {};
  const std::vector<Descriptor> offers =
      search.descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                         search.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr));

  std::vector<LibraryPlan> found;
  for (std::size_t rank = 0; rank < offers.size() && found.size() < kMaxPlans; ++rank) {
    const Descriptor engine =
        offers[rank].descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
    if (!acceptable(engine, conv.x.dtype)) continue;
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, offers[rank]);
    if (described_card_) {
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *described_card_);
    } else {
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle(nullptr));
    }
    if (cudnnBackendFinalize(plan.get()) != CUDNN_STATUS_SUCCESS) continue;
    const auto workspace_bytes = static_cast<std::size_t>(plan.integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
    if (workspace_bytes > conv.workspace_limit()) continue;
    found.push_back({.name = formatted("cudnn engine {} {} {}", engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX),
                                       heuristic == CUDNN_HEUR_MODE_A ? "offer" : "fallback", rank),
                     .workspace_bytes = workspace_bytes,
                     .run = [this, plan](const BareConv& bound, std::byte* workspace, cudaStream_t stream) {
                       execute(handle(stream), plan, bound, workspace);
                     }});
  }
  return found;
}

}  // namespace pmc::kernels::cuda
