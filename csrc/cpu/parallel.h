// The kernels' view of torch's thread pool.
#pragma once

#include <algorithm>
#include <cstdint>

namespace nd4j::cpu {

using RangeFunction = void (*)(int64_t begin, int64_t end, void* context);

template <class Work>
void call_range(int64_t begin, int64_t end, void* work) {
  (*static_cast<Work*>(work))(begin, end);
}

// Splits [0, count) between threads, in ranges of at least `grain`. Defined in library.cpp.
void run_on_pool(int64_t count, int64_t grain, RangeFunction function, void* context);

// Less memory traffic than this does not repay handing work to another thread.
constexpr int64_t kMinBytesPerThread = 128 << 10;

// Calls work(begin, end) on ranges that cover [0, count).
template <class Work>
void parallel_for(int64_t count, int64_t bytes_per_item, Work work) {
  const int64_t grain = std::max<int64_t>(1, kMinBytesPerThread / bytes_per_item);
  if (count < 2 * grain) return call_range<Work>(0, count, &work);
  run_on_pool(count, grain, call_range<Work>, &work);
}

}  // namespace nd4j::cpu
