#pragma once

// The cost model, in microseconds. It ranks routines where nothing is timed, and picks those that are worth timing.
// Its figures are estimates for an H100, and have not been fitted to timings of these kernels.

namespace pmc::kernels::cuda::cost {

inline constexpr int kMultiprocessors = 132;
/// A node of a graph, and the kernel's first trip to memory.
inline constexpr double kLaunch = 2.8;
/// A block's addresses, and the wait for its first step. In the first wave, kLaunch covers it.
inline constexpr double kPrologue = 1;
/// A follower's sums over 64 channels of a tile.
inline constexpr double kFollower = 1;
/// Plain steps for one that forms the injected code.
inline constexpr double kInjectedStep = 3;
/// Publishing a block's share, and taking a ticket.
inline constexpr double kMeeting = 1;

// Rates, a microsecond. All but the first are of one multiprocessor: mma.sync is reported to reach 63% of the peak.
inline constexpr double kMemoryBytes = 3e6;
inline constexpr double kCacheBytes = 6e4;
inline constexpr double kMmaFlops = 0.63 * 989e6 / kMultiprocessors;
inline constexpr double kWgmmaFlops = 0.85 * 989e6 / kMultiprocessors;
inline constexpr double kEpilogueValues = 1e4;
inline constexpr double kFloatFlops = 0.7 * 67e6 / kMultiprocessors;

/// Launches that memory bounds.
constexpr double streaming(int launches, double bytes) { return launches * kLaunch + bytes / kMemoryBytes; }

}  // namespace pmc::kernels::cuda::cost
