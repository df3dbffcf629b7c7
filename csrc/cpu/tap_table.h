// A filter's taps for every pixel of one axis.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "common/resize.h"

namespace nd4j::cpu {

template <class Weight>
struct Tap {
  int32_t pixel;
  Weight weight;
};

// For each destination pixel, the source pixels that it reads, in rising order. A lerp always has
// two taps, and the second one's weight is the fraction.
template <class Weight>
class TapTable {
 public:
  TapTable(Filter filter, const Axis& axis, bool transposed) {
    visit_filter(filter, [&](auto tag) {
      using F = typename decltype(tag)::type;
      transposed ? fill_transposed<F>(axis) : fill<F>(axis);
    });
  }

  int64_t size() const { return static_cast<int64_t>(starts_.size()) - 1; }
  int64_t total_count() const { return starts_.back(); }
  template <Combine kCombine = Combine::dot>
  int32_t count(int64_t k) const {
    if (kCombine == Combine::dot) return starts_[k + 1] - starts_[k];
    return kCombine == Combine::lerp ? 2 : 1;
  }
  int32_t max_count() const {
    int32_t most = 0;
    for (int64_t k = 0; k < size(); ++k) most = std::max(most, count(k));
    return most;
  }
  const Tap<Weight>* taps(int64_t k) const { return taps_.data() + starts_[k]; }

  // Numbers the source pixels that are read, from 0, and has the taps hold those numbers.
  // Returns the pixel that each number stands for.
  std::vector<int32_t> renumber() {
    std::vector<int32_t> pixels;
    pixels.reserve(taps_.size());
    for (Tap<Weight>& tap : taps_) {
      if (pixels.empty() || tap.pixel > pixels.back()) pixels.push_back(tap.pixel);
      // Taps are consecutive, so no pixel between this one and the latest was skipped.
      tap.pixel += static_cast<int32_t>(pixels.size()) - 1 - pixels.back();
    }
    return pixels;
  }

 private:
  template <class F>
  void fill(const Axis& axis) {
    starts_.resize(axis.output_size + 1);
    taps_.reserve(int64_t{axis.output_size} * (F(axis, 0).count + 1));
    for (int32_t k = 0; k < axis.output_size; ++k) {
      const F filter(axis, k);
      if constexpr (F::kCombine == Combine::lerp) {
        add(axis.clamp(filter.first), 0);
        add(axis.clamp(filter.first + filter.count - 1), filter.fraction);
      } else {
        for (int32_t tap = 0; tap < filter.count; ++tap) {
          add(axis.clamp(filter.first + tap), filter.template weight<Weight>(tap));
        }
      }
      starts_[k + 1] = static_cast<int32_t>(taps_.size());
    }
  }

  void add(int32_t pixel, Weight weight) {
    Tap<Weight>& tap = taps_.emplace_back();
    tap.pixel = pixel;
    tap.weight = weight;
  }

  // Counts the outputs that read each input pixel, then lists them. Taps that the edge clamps onto
  // one pixel become one tap.
  template <class F>
  void fill_transposed(const Axis& axis) {
    starts_.resize(axis.input_size + 2);
    for (int32_t k = 0; k < axis.output_size; ++k) {
      const F filter(axis, k);
      if (filter.count == 0) continue;
      const int32_t last = axis.clamp(filter.first + filter.count - 1);
      for (int32_t pixel = axis.clamp(filter.first); pixel <= last; ++pixel) ++starts_[pixel + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    taps_.resize(starts_.back());
    // starts_[pixel + 1] moves from the pixel's first tap to its end, the next pixel's first tap.
    for (int32_t k = 0; k < axis.output_size; ++k) {
      const F filter(axis, k);
      for (int32_t tap = 0, previous = -1; tap < filter.count; ++tap) {
        const int32_t pixel = axis.clamp(filter.first + tap);
        if (pixel != previous) ++starts_[pixel + 1];
        Tap<Weight>& entry = taps_[starts_[pixel + 1] - 1];
        entry.pixel = k;
        entry.weight += filter.template weight<Weight>(tap);
        previous = pixel;
      }
    }
    starts_.pop_back();
  }

  std::vector<int32_t> starts_;
  std::vector<Tap<Weight>> taps_;
};

}  // namespace nd4j::cpu
