#pragma once

#include <mutex>
#include <span>

#include "backend/device.hpp"
#include "devices/cuda/queue.hpp"

namespace lanefuse::cuda {

/// Matrix products on one queue. The library is opened when a product first suits it, and the
/// handle is made when one first runs.
class Cublas {
 public:
  explicit Cublas(Queue& queue) : queue_(queue) {}
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas();

  [[nodiscard]] bool accepts(const backend::Gemm& gemm) const;
  void multiply(const backend::Gemm& gemm, std::span<const backend::Argument, 3> buffers);

 private:
  struct Api;

  /// Null if the library is absent.
  [[nodiscard]] const Api* api() const;
  void prepare(Stream stream);
  void check(int status, Stream stream);

  Queue& queue_;
  std::mutex mutex_;
  void* handle_ = nullptr;
  Address workspace_ = 0;
};

}  // namespace lanefuse::cuda
