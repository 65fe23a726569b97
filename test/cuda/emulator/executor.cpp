// Runs a kernel's own source: one block at a time, and in it one thread at a time, each as far as its next barrier
// or its warp's next instruction. A warp goes on alone for as long as it can.
// Both go in a random order, so a missing barrier or a sum that depends on the order changes the result.

#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>

#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "pmc/test/cuda/emulator/fibre.hpp"

namespace pmc::kernels::cuda {

/// As much as an H100 gives a kernel that asks.
alignas(1024) float4 shared_memory[(227 << 10) / sizeof(float4)];

}  // namespace pmc::kernels::cuda

namespace pmc::emulator {
namespace {

using kernels::cuda::shared_memory;

std::vector<dim3> shuffled(const dim3& extent) {
  std::vector<dim3> indices;
  indices.reserve(std::size_t{extent.x} * extent.y * extent.z);
  for (unsigned z = 0; z < extent.z; ++z) {
    for (unsigned y = 0; y < extent.y; ++y) {
      for (unsigned x = 0; x < extent.x; ++x) indices.emplace_back(x, y, z);
    }
  }
  std::ranges::shuffle(indices, machine().random);
  return indices;
}

/// One thread's asynchronous copies.
struct Copies {
  struct Copy {
    void* to;
    uint4 value;
    int group;
  };
  std::vector<Copy> pending;
  int groups = 0;
  std::size_t started = 0;
};

/// One thread's wgmma that it has yet to wait for.
struct Products {
  std::vector<Wgmma> pending;
  std::vector<float> sums;  ///< As they were before the first.
  std::size_t committed = 0;
  bool begun = false;
  bool unfenced_copies = false;
};

class Executor {
 public:
  void run(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
    thread_ = &thread;
    threads_ = shuffled(config.blockDim);
    copies_.resize(threads_.size());
    products_.assign(threads_.size(), {});
    early_ = config.numAttrs > 0;
    broken_ = nullptr;
    shared_bytes_ = config.dynamicSmemBytes;
    warps_.assign((threads_.size() + 31) / 32, {});
    gridDim = config.gridDim;
    ASAN_POISON_MEMORY_REGION(shared_memory, sizeof shared_memory);
    ASAN_UNPOISON_MEMORY_REGION(shared_memory, config.dynamicSmemBytes);
    for (const dim3& block : shuffled(config.gridDim)) {
      blockIdx = block;
      std::memset(shared_memory, 0xff, config.dynamicSmemBytes);
      run_block();
      require(broken_ == nullptr, broken_);
    }
  }

  void wait(int line) {
    unfenced_threads_ += own_products().unfenced_copies ? 1 : 0;
    waiting_.push_back({&Fibre::current(), threadIdx, line});
    Fibre::yield();
  }

  void meet(void* operands, void (*instruction)(const Lanes&)) {
    Warp& warp = warps_[threadIdx.x / 32];
    if (warp.arrived++ == 0) warp.instruction = instruction;
    if (warp.instruction != instruction) warp.arrived = -32;  // It then never meets.
    warp.operands[threadIdx.x % 32] = operands;
    if (warp.arrived < 32) {
      warp.threads[std::max(warp.arrived, 1) - 1] = {&Fibre::current(), threadIdx};
      return Fibre::yield();
    }
    instruction(warp.operands);
    warp.arrived = 0;
    ready_.insert(ready_.end(), warp.threads.begin(), warp.threads.end());
  }

  Copies& own_copies() { return copies_[threadIdx.x]; }

  Products& own_products() { return products_[threadIdx.x]; }
  /// Whether each thread fenced the copies that it had waited for by the last barrier.
  bool copies_fenced() const { return fenced_at_barrier_; }
  std::size_t shared_bytes() const { return shared_bytes_; }

  void await_predecessors() { awaited_[threadIdx.x] = true; }
  void note_global_access() {
    expect(!early_ || awaited_[threadIdx.x], "a kernel that is launched early must wait for its predecessors");
  }
  /// For a thread, whose fibre cannot throw. The launch fails once the block has ended.
  void expect(bool holds, const char* rule) {
    if (!holds && broken_ == nullptr) broken_ = rule;
  }

  /// Eight neighbouring lanes' nth copies go through shared memory together.
  void count_conflict(std::size_t nth, unsigned bank_group) {
    const std::size_t pass = nth * (threads_.size() / 8) + threadIdx.x / 8;
    if (pass >= banks_in_pass_.size()) banks_in_pass_.resize(2 * pass + 1);
    machine().bank_conflicts += (banks_in_pass_[pass] >> bank_group) & 1U;
    banks_in_pass_[pass] |= 1U << bank_group;
  }

 private:
  struct Waiting {
    Fibre* fibre;
    dim3 index;
    int line;
  };

  struct Warp {
    int arrived = 0;
    void (*instruction)(const Lanes&) = nullptr;
    Lanes operands;
    std::array<Waiting, 31> threads;
  };

  void run_ready_warps() {
    while (!ready_.empty()) {
      const Waiting thread = ready_.back();
      ready_.pop_back();
      threadIdx = thread.index;
      thread.fibre->resume();
    }
  }

  void require_met(bool met, const char* rule) {
    if (!met) fibres_.clear(), waiting_.clear();  // They would stay halfway through this kernel.
    require(met, rule);
  }

  void require_whole_warps() {
    require_met(std::ranges::count(warps_, 0, &Warp::arrived) == std::ssize(warps_),
                "all lanes of a warp must reach the same instruction");
  }

  /// A fibre takes one thread after another until one has to wait, so a kernel without barriers needs only one.
  void start_threads() {
    while (started_ < threads_.size()) {
      threadIdx = threads_[started_++];
      (*thread_)();
      note_global_access();
      expect(own_products().pending.empty(), "a thread must wait for its wgmma");
    }
  }

  void run_block() {
    started_ = 0;
    awaited_.fill(false);
    unfenced_threads_ = 0, fenced_at_barrier_ = true;
    if (!banks_in_pass_.empty() || copies_[0].groups > 0) std::ranges::fill(copies_, Copies{});
    banks_in_pass_.clear();
    for (std::size_t used = 0; started_ < threads_.size(); ++used) {
      if (used == fibres_.size()) fibres_.emplace_back([this] { start_threads(); });
      fibres_[used].resume();
    }
    run_ready_warps();
    require_whole_warps();
    while (!waiting_.empty()) {
      const std::vector<Waiting> released = std::exchange(waiting_, {});
      const bool together = std::ranges::count(released, released[0].line, &Waiting::line) == std::ssize(threads_);
      require_met(together, "all threads of a block must reach the same __syncthreads");
      fenced_at_barrier_ = std::exchange(unfenced_threads_, 0) == 0;
      waiting_.reserve(released.size());
      for (const Waiting& thread : released) {
        threadIdx = thread.index;
        thread.fibre->resume();
        run_ready_warps();
      }
      require_whole_warps();
    }
  }

  const std::function<void()>* thread_ = nullptr;
  std::vector<dim3> threads_;
  std::size_t started_ = 0;
  std::deque<Fibre> fibres_;
  std::vector<Waiting> waiting_, ready_;
  std::vector<Warp> warps_;
  std::vector<Copies> copies_;
  std::vector<Products> products_;
  std::array<bool, 1024> awaited_{};
  bool early_ = false, fenced_at_barrier_ = true;
  int unfenced_threads_ = 0;
  std::size_t shared_bytes_ = 0;
  const char* broken_ = nullptr;
  std::vector<std::uint8_t> banks_in_pass_;
};

Executor& executor() {
  static Executor instance;
  return instance;
}

std::size_t& allowed_shared_bytes(const void* kernel) {
  static std::map<const void*, std::size_t> by_kernel;
  return by_kernel.try_emplace(kernel, 48 << 10).first->second;
}

}  // namespace

void allow_shared_bytes(const void* kernel, int bytes) {
  require(bytes <= (machine().has_wgmma ? 227 : 99) << 10, "a kernel asks for more shared memory than the card has");
  allowed_shared_bytes(kernel) = bytes;
}

void launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> thread) {
  constexpr double kMicroseconds = 2;
  const auto within = [](unsigned count, unsigned most) { return count >= 1 && count <= most; };
  const dim3 &grid = config.gridDim, &block = config.blockDim;
  require(within(grid.x, 0x7fffffff) && within(grid.y, 0xffff) && within(grid.z, 0xffff),
          "a grid has too few or too many blocks");
  require(within(block.x * block.y * block.z, 1024), "a block has 1 to 1024 threads");
  require(config.dynamicSmemBytes <= allowed_shared_bytes(kernel),
          "a kernel must ask for more than 48 KiB of shared memory");
  require(config.numAttrs == 0 || machine().built_for >= 90,
          "only kernels built for 9.0 can wait for their predecessors");
  machine().early_launches += config.numAttrs;
  enqueue_launch(config.stream, kMicroseconds,
                 [config, thread = std::move(thread)] { executor().run(config, thread); });
}

void wait_for_block(int line) { executor().wait(line); }

void meet_warp(void* operands, void (*instruction)(const Lanes&)) { executor().meet(operands, instruction); }

void copy_checked(void* to, const void* from) {
  const uint4 value = *static_cast<const uint4*>(from);
  std::memcpy(to, &value, sizeof value);
}

void start_copy(void* to, const void* from, bool present) {
  note_global_access();
  Copies& copies = executor().own_copies();
  copies.pending.push_back({to, present ? *static_cast<const uint4*>(from) : uint4{}, copies.groups});
  *static_cast<uint4*>(to) = {~0U, ~0U, ~0U, ~0U};
  executor().count_conflict(copies.started++, bank_group_of(to));
}

void commit_copies() { ++executor().own_copies().groups; }

void await_copies(int pending_groups) {
  Copies& copies = executor().own_copies();
  auto copy = copies.pending.begin();
  for (; copy != copies.pending.end() && copy->group < copies.groups - pending_groups; ++copy)
    *static_cast<uint4*>(copy->to) = copy->value;
  executor().own_products().unfenced_copies |= copy != copies.pending.begin();
  copies.pending.erase(copies.pending.begin(), copy);
}

void await_predecessors() { executor().await_predecessors(); }

void note_global_access() { executor().note_global_access(); }

unsigned shared_address(const void* pointer) {
  return static_cast<const std::byte*>(pointer) - reinterpret_cast<const std::byte*>(shared_memory);
}

void fence_for_wgmma() { executor().own_products().unfenced_copies = false; }

void begin_wgmma() { executor().own_products().begun = true; }

void start_wgmma(const Wgmma& operation) {
  Products& products = executor().own_products();
  executor().expect(machine().has_wgmma, "only sm_90a has wgmma");
  executor().expect(products.begun, "a batch of wgmma must begin with its fence");
  executor().expect(executor().copies_fenced(), "copies need a proxy fence and a barrier before wgmma reads them");
  if (products.pending.empty()) {
    products.sums.assign(operation.sums, operation.sums + operation.columns / 2);
    std::memset(operation.sums, 0xff, operation.columns / 2 * sizeof(float));
  }
  products.pending.push_back(operation);
}

void commit_wgmma() {
  Products& products = executor().own_products();
  products.committed = products.pending.size();
  products.begun = false;
}

void await_wgmma() {
  Products& own = executor().own_products();
  executor().expect(own.committed == own.pending.size(), "a wait covers only the wgmma that were committed");
  if (own.pending.empty()) return;
  meet_warp(&own, [](const Lanes& lanes) {
    std::array<float*, 32> sums{};
    for (int lane = 0; lane < 32; ++lane) sums[lane] = static_cast<Products*>(lanes[lane])->sums.data();
    for (const Wgmma& operation : static_cast<Products*>(lanes[0])->pending) {
      const unsigned last =
          std::max(wgmma_address(operation.left, 63, 15), wgmma_address(operation.right, operation.columns - 1, 15));
      executor().expect(last < executor().shared_bytes(), "wgmma must read the block's shared memory");
      multiply_from_shared(operation, reinterpret_cast<const std::byte*>(shared_memory), sums);
    }
  });
  float* sums = own.pending.front().sums;
  const std::size_t bytes = own.sums.size() * sizeof(float);
  static const std::vector kUntouched(128, ~0U);
  executor().expect(std::memcmp(sums, kUntouched.data(), bytes) == 0, "sums may not be touched before their wait");
  std::memcpy(sums, own.sums.data(), bytes);
  own.pending.clear(), own.committed = 0;
}

}  // namespace pmc::emulator
