// Scratch memory for vector code.
#pragma once

#include <cstdint>
#include <memory>

#include "common/portable.h"

namespace nd4j::cpu {

constexpr int64_t kCacheLine = 64;

// Zeroed, and aligned to a cache line. Aligning by hand is several times cheaper than aligned new.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t count) : storage_(new char[count * sizeof(T) + kCacheLine]()) {
    const auto address = reinterpret_cast<intptr_t>(storage_.get());
    data_ = reinterpret_cast<T*>(storage_.get() + (round_up(address, kCacheLine) - address));
  }

  T* data() const { return data_; }
  T& operator[](int64_t i) const { return data_[i]; }

 private:
  std::unique_ptr<char[]> storage_;
  T* data_ = nullptr;
};

}  // namespace nd4j::cpu
