// The geometry of strided copies and sums: every op except the resizes is one of these.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/dtype.h"

namespace nd4j {

// One loop of a walk over two arrays. Strides are in bytes and never negative.
struct Dim {
  int64_t size;
  int64_t src_stride;
  int64_t dst_stride;
};

// A nest of loops, innermost first. Loops of size 1 are dropped, so any tensor's dims fit.
class Dims {
 public:
  static constexpr int kCapacity = 66;

  Dims() {}
  Dims(std::initializer_list<Dim> dims) {
    for (const Dim& dim : dims) push(dim);
  }
  Dims(const Dims& other) { *this = other; }
  Dims& operator=(const Dims& other) {
    rank_ = other.rank_;
    for (int i = 0; i < rank_; ++i) dims_[i] = other.dims_[i];
    return *this;
  }

  void push(Dim dim) {
    if (dim.size != 1) dims_[rank_++] = dim;
  }

  int rank() const { return rank_; }
  Dim* begin() { return dims_; }
  Dim* end() { return dims_ + rank_; }
  const Dim* begin() const { return dims_; }
  const Dim* end() const { return dims_ + rank_; }

  // Past the last loop come loops of size 1.
  Dim operator[](int i) const { return i < rank_ ? dims_[i] : Dim{1, 0, 0}; }

  // The loops from `first` up to `last`.
  Dims slice(int first, int last = kCapacity) const {
    Dims result;
    for (int i = first; i < std::min(last, rank_); ++i) result.push(dims_[i]);
    return result;
  }

  int64_t count() const {
    int64_t product = 1;
    for (const Dim& dim : *this) product *= dim.size;
    return product;
  }

  // The distance in the source from the first element to the last.
  int64_t src_extent() const {
    int64_t extent = 0;
    for (const Dim& dim : *this) extent += (dim.size - 1) * dim.src_stride;
    return extent;
  }

  // The same walk, ordered by `stride`, with the loops that continue each other merged.
  Dims coalesced(int64_t Dim::* stride) const {
    Dims sorted = *this;
    for (Dim* next = sorted.begin(); next != sorted.end(); ++next) {
      const auto is_before = [&](const Dim& a, const Dim& b) { return a.*stride < b.*stride; };
      std::rotate(std::upper_bound(sorted.begin(), next, *next, is_before), next, next + 1);
    }
    Dims merged;
    for (const Dim& dim : sorted) {
      Dim* last = merged.rank_ ? merged.end() - 1 : nullptr;
      if (last && dim.src_stride == last->size * last->src_stride &&
          dim.dst_stride == last->size * last->dst_stride) {
        last->size *= dim.size;
      } else {
        merged.push(dim);
      }
    }
    return merged;
  }

 private:
  int rank_ = 0;
  Dim dims_[kCapacity];
};

// A walk over elements as one over runs: the bytes that are contiguous on both sides.
struct Runs {
  Runs(Dims elements, int64_t element_size) {
    elements.push({element_size, 1, 1});
    elements = elements.coalesced(&Dim::dst_stride);
    const bool is_contiguous = elements[0].src_stride == 1 && elements[0].dst_stride == 1;
    bytes = is_contiguous ? elements[0].size : 1;
    dims = elements.slice(is_contiguous);
  }

  int64_t bytes;
  Dims dims;  // In the destination's order.
};

// dst[i] = src[i] for each point i of `dims`. No size is 0, and no two points share a destination.
struct CopyGeometry {
  const char* src;
  char* dst;
  int64_t element_size;
  Dims dims;
};

// dst[i] = the sum of src[i, j], for i in `kept` and j in `summed`. No size is 0, the dtype is
// floating, and `kept` covers a dense destination. The dst_stride of `summed` is 0.
struct SumGeometry {
  const char* src;
  char* dst;
  Dtype dtype;
  Dims kept;
  Dims summed;
};

}  // namespace nd4j
