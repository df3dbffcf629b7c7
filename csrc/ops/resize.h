// The resizes and their transposes.
#pragma once

#include <string>

#include "ops/image.h"

namespace nd4j {

// The arguments after the size, with a constructor for each form that the schemas have.
struct ResizeOptions {
  bool align_corners, half_pixel_centers, nhwc;
  double y_step, x_step;  // 0 takes the step from the sizes.

  ResizeOptions(bool align_corners, bool half_pixel_centers, bool nhwc, double y_step = 0,
                double x_step = 0)
      : align_corners(align_corners),
        half_pixel_centers(half_pixel_centers),
        nhwc(nhwc),
        y_step(y_step),
        x_step(x_step) {}
  ResizeOptions(bool align_corners, bool nhwc) : ResizeOptions(align_corners, false, nhwc) {}
};

inline void check_image_size(const char* op, const char* which, int64_t height, int64_t width) {
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxImageSize) {
    fail(op, which, " height and width must be from 1 to ", kMaxImageSize, ", got ", height, " x ",
         width);
  }
}

inline Axis make_axis(const char* op, int64_t input_size, int64_t output_size, double step,
                      const ResizeOptions& options) {
  // The upper bound keeps every coordinate inside int32.
  if (!(step >= 0 && step * static_cast<double>(output_size) <= 4.0 * kMaxImageSize)) {
    fail(op, "step ", step, " is out of range for ", output_size, " pixels");
  }
  return {static_cast<int32_t>(input_size), static_cast<int32_t>(output_size),
          step > 0 ? static_cast<float>(step)
                   : Axis::default_step(input_size, output_size, options.align_corners),
          options.align_corners, options.half_pixel_centers};
}

// Whether the resize is a copy. TensorFlow's bicubic and area have no such case: they spread NaNs
// and round even at equal sizes.
inline bool is_copy(const ResizeGeometry& geometry) {
  const auto is_unchanged = [](const Axis& axis) {
    return axis.input_size == axis.output_size && axis.step == 1;
  };
  return is_unchanged(geometry.y) && is_unchanged(geometry.x) &&
         (geometry.filter == Filter::bilinear || geometry.filter == Filter::nearest);
}

// The CPU kernels read rows. For images that are stored by column, one transpose is several times
// quicker than gathering each row, unless few pixels are read or the elements overlap in memory.
inline bool repays_dense_copy(const Tensor& x, const ResizeGeometry& geometry) {
  const bool reads_most = geometry.transposed || geometry.filter == Filter::area ||
                          std::max(geometry.y.step, geometry.x.step) <= 4;
  const bool is_by_column = geometry.src_height() > 1 && geometry.src_width() > 1 &&
                            geometry.src_strides.height < geometry.src_strides.width;
  return is_by_column && reads_most && x.is_cpu() &&
         x.numel() <= paired_dims(x, x).src_extent() / static_cast<int64_t>(x.element_size()) + 1;
}

inline Tensor dense_images(const char* op, const Tensor& x, bool nhwc) {
  const Tensor dense =
      allocate(op, images_like(x, nhwc, image_sizes(x, nhwc), dtype_code(x)), Device::of(x));
  copy_elements(x, dense, paired_dims(x, dense));
  return dense;
}

// `height` and `width` are the result's: for a transposed resize, those of the forward input.
inline Tensor resize(const char* op, Filter filter, bool transposed, const Out& out,
                     const Tensor& x, int64_t height, int64_t width, const ResizeOptions& options) {
  if (x.dim() != 3 && x.dim() != 4) {
    fail(op, "the input must have rank 3 or 4, got shape ", x.sizes());
  }
  if (options.align_corners && options.half_pixel_centers) {
    fail(op, "align_corners and half_pixel_centers cannot both be true");
  }
  const ImageAxes in = image_sizes(x, options.nhwc);
  check_image_size(op, "the input's", in.height, in.width);
  check_image_size(op, "the output's", height, width);

  ResizeGeometry geometry{};
  geometry.filter = filter;
  geometry.transposed = transposed;
  const auto axis = [&](int64_t src_size, int64_t dst_size, double step) {
    return transposed ? make_axis(op, dst_size, src_size, step, options)
                      : make_axis(op, src_size, dst_size, step, options);
  };
  geometry.y = axis(in.height, height, options.y_step);
  geometry.x = axis(in.width, width, options.x_step);
  geometry.batch = in.batch;
  geometry.channels = in.channels;
  geometry.src_strides = image_strides(x, options.nhwc);

  const int32_t code = dtype_code(x);
  const bool picks = geometry.combine() == Combine::pick;
  const auto dtype = picks && code == aoti_torch_dtype_bool() ? Dtype::u8 : arithmetic_dtype(code);
  if (!dtype || (transposed && !is_floating(*dtype))) {
    const std::string floats = "float64, float32, float16 or bfloat16";
    fail_dtype(op, "the input",
               transposed ? floats : floats + (picks ? ", an integer or bool" : ", or an integer"),
               code);
  }
  geometry.src_dtype = *dtype;
  const int32_t result_code = picks || is_floating(*dtype) ? code : aoti_torch_dtype_float32();
  const OutputSpec spec =
      images_like(x, options.nhwc, {in.batch, in.channels, height, width}, result_code);

  return write_dense(op, x, spec, out, [&](const Tensor& y) {
    if (is_copy(geometry) && result_code == code) return copy_elements(x, y, paired_dims(x, y));
    const Tensor src = repays_dense_copy(x, geometry) ? dense_images(op, x, options.nhwc) : x;
    geometry.src = readable(src);
    geometry.src_strides = image_strides(src, options.nhwc);
    geometry.dst = writable(y);
    geometry.dst_channels_last = options.nhwc || spec.channels_last;
    backend::resize(y, geometry);
  });
}

}  // namespace nd4j
