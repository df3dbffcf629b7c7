// Where an op's result goes: a new tensor, or the caller's `out` once it has been checked.
#pragma once

#include <new>
#include <optional>
#include <utility>

#include "ops/backend.h"
#include "ops/errors.h"

namespace nd4j {

using Out = std::optional<Tensor>;

struct OutputSpec {
  Shape sizes;
  int32_t dtype;
  bool channels_last = false;  // For rank 4: axis 1 is the innermost in memory.
};

inline Shape dense_strides(const char* op, const OutputSpec& spec) {
  const int64_t rank = static_cast<int64_t>(spec.sizes.size());
  Shape strides(rank);
  int64_t stride = 1;
  int64_t bytes = static_cast<int64_t>(aoti_torch_dtype_element_size(spec.dtype));
  for (int64_t position = rank - 1; position >= 0; --position) {
    constexpr int64_t kChannelsLastOrder[] = {0, 2, 3, 1};
    const int64_t axis = spec.channels_last ? kChannelsLastOrder[position] : position;
    const int64_t size = std::max<int64_t>(spec.sizes[axis], 1);
    if (__builtin_mul_overflow(bytes, size, &bytes)) {
      fail(op, "the size in bytes of an output of shape ", spec.sizes, " overflows int64");
    }
    strides[axis] = stride;
    stride *= size;
  }
  return strides;
}

inline Tensor allocate(const char* op, const OutputSpec& spec, Device device) {
  const Out tensor = try_empty(spec.sizes, dense_strides(op, spec), spec.dtype, device);
  if (!tensor) {
    fail<std::runtime_error>(op, "out of memory for an output of shape ", spec.sizes, " and dtype ",
                             dtype_name(spec.dtype));
  }
  if (has_data(*tensor)) backend::prepare_output(*tensor);
  return *tensor;
}

// The walk over two tensors of one shape. It must not be empty.
inline Dims paired_dims(const Tensor& src, const Tensor& dst) {
  Dims dims;
  for (int64_t axis = dst.dim() - 1; axis >= 0; --axis) {
    dims.push({dst.size(axis), byte_stride(src, axis), byte_stride(dst, axis)});
  }
  return dims;
}

inline void copy_elements(const Tensor& src, const Tensor& dst, const Dims& dims) {
  const auto element_size = static_cast<int64_t>(dst.element_size());
  backend::copy(dst, {readable(src), writable(dst), element_size, dims});
}

inline void check_no_overlap(const char* op, const Tensor& x, const Tensor& out) {
  if (out.numel() == 0) return;
  auto out_bytes = static_cast<int64_t>(out.element_size());
  for (const Dim& dim : paired_dims(out, out).coalesced(&Dim::dst_stride)) {
    if (dim.dst_stride < out_bytes) {
      fail(op, "out's elements overlap each other: shape ", out.sizes(), ", strides ",
           out.strides());
    }
    out_bytes += (dim.size - 1) * dim.dst_stride;
  }
  if (!has_data(x)) return;
  const int64_t x_bytes = paired_dims(x, x).src_extent() + static_cast<int64_t>(x.element_size());
  const int64_t distance =
      reinterpret_cast<intptr_t>(writable(out)) - reinterpret_cast<intptr_t>(readable(x));
  if (distance < x_bytes && -distance < out_bytes) {
    fail(op, "out overlaps the input's range of memory: it starts ", distance,
         " bytes from the input, which spans ", x_bytes);
  }
}

// The tensor that an op on `x` writes to. It has any strides if it is the caller's.
inline Tensor output_for(const char* op, const Tensor& x, const OutputSpec& spec, const Out& out) {
  if (!out) return allocate(op, spec, Device::of(x));
  if (!(Device::of(*out) == Device::of(x))) fail(op, "out must be on the input's device");
  if (dtype_code(*out) != spec.dtype) {
    fail_dtype(op, "out", dtype_name(spec.dtype), dtype_code(*out));
  }
  if (!out->sizes().equals(spec.sizes)) {
    fail(op, "out must have shape ", spec.sizes, ", got ", out->sizes());
  }
  check_no_overlap(op, x, *out);
  return *out;
}

inline bool is_laid_out_as(const char* op, const Tensor& tensor, const OutputSpec& spec) {
  const Shape strides = dense_strides(op, spec);
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    if (spec.sizes[axis] != 1 && tensor.stride(axis) != strides[axis]) return false;
  }
  return true;
}

// For kernels that write only the spec's own layout: calls write(tensor) unless the result is
// empty, going through a temporary for an `out` that is laid out differently.
template <class Write>
Tensor write_dense(const char* op, const Tensor& x, const OutputSpec& spec, const Out& out,
                   Write write) {
  const Tensor result = output_for(op, x, spec, out);
  if (!has_data(result)) return result;
  const bool is_direct = !out || is_laid_out_as(op, result, spec);
  const Tensor dense = is_direct ? result : allocate(op, spec, Device::of(x));
  try {
    write(dense);
  } catch (const std::bad_alloc&) {
    fail<std::runtime_error>(op, "out of memory for scratch, from shape ", x.sizes(), " to ",
                             spec.sizes);
  }
  if (!is_direct) copy_elements(dense, result, paired_dims(dense, result));
  return result;
}

}  // namespace nd4j
