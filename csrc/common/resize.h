// The geometry of a resize or of its transpose.
#pragma once

#include <cstdint>

#include "common/dtype.h"
#include "common/filters.h"

namespace nd4j {

// The four axes of a batch of images, by name and not by position.
struct ImageAxes {
  int64_t batch, channels, height, width;
};

// No size is 0. A transposed resize reads images of the axes' output size, writes images of their
// input size, and has a floating dtype.
struct ResizeGeometry {
  Filter filter;
  bool transposed;
  Axis y, x;
  int64_t batch, channels;

  const char* src;
  ImageAxes src_strides;  // In bytes; any that are not negative.
  Dtype src_dtype;

  // Dense. Its dtype is the source's when the filter picks, and otherwise the Interpolated one.
  char* dst;
  bool dst_channels_last;

  int64_t src_height() const { return transposed ? y.output_size : y.input_size; }
  int64_t src_width() const { return transposed ? x.output_size : x.input_size; }
  int64_t dst_height() const { return transposed ? y.input_size : y.output_size; }
  int64_t dst_width() const { return transposed ? x.input_size : x.output_size; }

  // A plane is an image with its channels last, or one channel otherwise.
  int64_t plane_channels() const { return dst_channels_last ? channels : 1; }

  Combine combine() const {
    if (transposed) return Combine::dot;
    return visit_filter(filter, [](auto tag) { return decltype(tag)::type::kCombine; });
  }
};

}  // namespace nd4j
