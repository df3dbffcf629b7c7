// The strided copy. Elements are regrouped into the widest words that stay whole, and each thread
// gathers as many words as make one 16-byte store.
#include <algorithm>
#include <optional>

#include "cuda/launch.h"
#include "cuda/pack.h"
#include "cuda/walk.h"

namespace nd4j::cuda {
namespace {

constexpr int kPacksPerThread = 2;
constexpr int64_t kCacheLine = 128;

// Each kWords points of the walk are one aligned run of the destination.
template <class Word, int kWords>
struct CopyKernel {
  const char* src;
  char* dst;
  uint32_t count;
  Walk<uint32_t> walk;

  ND4J_DEVICE void operator()(Block& block) const {
    block.each_thread([&](int thread) {
      const auto first_word = [&](int pack) {
        const uint32_t row = static_cast<uint32_t>(block.index) * kPacksPerThread + pack;
        return (row * kThreads + thread) * kWords;
      };
      // All loads are issued before the first store waits for one.
      Pack<Word, kWords> packs[kPacksPerThread] = {};
      uint32_t places[kPacksPerThread] = {};
      ND4J_UNROLL()
      for (int i = 0; i < kPacksPerThread; ++i) {
        if (first_word(i) + kWords <= count) places[i] = gather(first_word(i), packs[i]);
      }
      ND4J_UNROLL()
      for (int i = 0; i < kPacksPerThread; ++i) {
        if (first_word(i) + kWords <= count) {
          store(dst + places[i], packs[i]);
        } else if constexpr (kWords > 1) {
          copy_last_words(first_word(i));
        }
      }
    });
  }

  // Counts through the two inner loops, and divides only on leaving them. Returns the dst offset.
  ND4J_DEVICE uint32_t gather(uint32_t first, Pack<Word, kWords>& pack) const {
    const auto &inner = walk.loops[0], &outer = walk.loops[1];
    const auto start = walk.at(first);
    uint32_t digits = first, from = start.src;
    uint32_t i = inner.size.take_digit(digits), j = outer.size.take_digit(digits);
    ND4J_UNROLL()
    for (int word = 0; word < kWords; ++word) {
      pack.at[word] = load<Word>(src + from);
      if (word + 1 == kWords) break;
      const bool wraps = ++i == inner.size.value();
      from +=
          wraps ? outer.src_stride - (inner.size.value() - 1) * inner.src_stride : inner.src_stride;
      if (wraps) i = 0, ++j;
      if (j == outer.size.value()) j = 0, from = walk.at(first + word + 1).src;
    }
    return start.dst;
  }

  ND4J_DEVICE void copy_last_words(uint32_t first) const {
    ND4J_UNROLL(1)
    for (uint32_t word = first; word < count; ++word) {
      const auto offsets = walk.at(word);
      store(dst + offsets.dst, load<Word>(src + offsets.src));
    }
  }
};

template <class Word, int kWords>
void launch_copy(const Queue& queue, const CopyGeometry& words, const Dims& dims) {
  const CopyKernel<Word, kWords> kernel{words.src, words.dst, static_cast<uint32_t>(dims.count()),
                                        Walk<uint32_t>(dims)};
  launch(queue, kernel, ceil_div(dims.count(), kWords * kPacksPerThread * kThreads));
}

// The same copy with the widest elements, in the destination's order.
CopyGeometry in_words(const CopyGeometry& geometry) {
  const auto [run, outer] = Runs(geometry.dims, geometry.element_size);

  Alignment alignment(geometry.src);
  alignment.add(reinterpret_cast<intptr_t>(geometry.dst) | run);
  for (const Dim& dim : outer) alignment.add(dim.src_stride | dim.dst_stride);
  const int64_t word = alignment.bytes();
  Dims dims{{run / word, word, word}};
  for (const Dim& dim : outer) dims.push(dim);
  return {geometry.src, geometry.dst, word, dims};
}

// How many inner loops make an aligned run of the destination that is worth packing, if any do.
std::optional<int> packed_rank(const CopyGeometry& words) {
  std::optional<int> found;
  int64_t run = words.element_size;
  for (int rank = 1; words.dims[rank - 1].dst_stride == run; ++rank) {
    run *= words.dims[rank - 1].size;
    Alignment alignment(words.dst);
    if (rank < words.dims.rank()) alignment.add(run);
    for (const Dim& dim : words.dims.slice(rank)) alignment.add(dim.dst_stride);
    if (alignment.bytes() == kPackBytes) found = rank;
    if (found && run >= kCacheLine) break;
  }
  return found;
}

// Outside the `rank` inner loops, those that come back to the same lines of the source go first,
// while the lines are in cache.
Dims with_near_loops_first(const Dims& dims, int rank) {
  Dims ordered = dims.slice(0, rank);
  for (bool near : {true, false}) {
    for (const Dim& dim : dims.slice(rank)) {
      if (near == (dim.src_stride > 0 && dim.src_stride < kCacheLine)) ordered.push(dim);
    }
  }
  return ordered;
}

void copy_with_32_bit_offsets(const Queue& queue, const CopyGeometry& geometry) {
  const CopyGeometry words = in_words(geometry);
  const std::optional<int> rank = packed_rank(words);
  const Dims dims = rank ? with_near_loops_first(words.dims, *rank) : words.dims;
  if (words.element_size == kPackBytes) {
    return launch_copy<Pack<uint32_t, 4>, 1>(queue, words, dims);
  }
  visit_word(words.element_size, [&](auto tag) {
    using Word = typename decltype(tag)::type;
    if (rank) return launch_copy<Word, kPackSize<Word>>(queue, words, dims);
    launch_copy<Word, 1>(queue, words, dims);
  });
}

int64_t extent(const Dim& dim) { return (dim.size - 1) * std::max(dim.src_stride, dim.dst_stride); }

}  // namespace

void zero(const Queue& queue, char* dst, int64_t bytes) { launch_zero(queue.stream, dst, bytes); }

// Halves the longest loop until offsets fit in 32 bits, which halves the index arithmetic.
void copy(const Queue& queue, const CopyGeometry& geometry) {
  int64_t bytes = geometry.element_size;
  for (const Dim& dim : geometry.dims) bytes += extent(dim);
  if (bytes <= queue.max_copy_bytes) return copy_with_32_bit_offsets(queue, geometry);

  const auto is_shorter = [](const Dim& a, const Dim& b) { return extent(a) < extent(b); };
  const Dim* longest = std::max_element(geometry.dims.begin(), geometry.dims.end(), is_shorter);
  // Both halves of a long loop keep its alignment.
  const int64_t cut = round_up(longest->size / 2, longest->size > 2 * kPackBytes ? kPackBytes : 1);
  const auto copy_part = [&](int64_t first, int64_t size) {
    CopyGeometry part{geometry.src + first * longest->src_stride,
                      geometry.dst + first * longest->dst_stride, geometry.element_size, Dims()};
    for (const Dim& dim : geometry.dims) {
      part.dims.push({&dim == longest ? size : dim.size, dim.src_stride, dim.dst_stride});
    }
    copy(queue, part);
  };
  copy_part(0, cut);
  copy_part(cut, longest->size - cut);
}

}  // namespace nd4j::cuda
