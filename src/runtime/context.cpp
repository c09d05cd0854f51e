#include "runtime/context.hpp"

#include <fmt/ranges.h>
#include <lanefuse/error.hpp>

#include "ir/verify.hpp"
#include "runtime/kernel_cache.hpp"
#include "runtime/memory_pool.hpp"
#include "support/settings.hpp"

namespace lanefuse::runtime {

namespace {

/// Compilers, libraries and launches need memory too, and the pool may be holding it.
template <class Work>
auto with_room(MemoryPool& pool, const Work& work) {
  try {
    return work();
  } catch (const OutOfMemory&) {
    pool.release_unused();
    return work();
  }
}

}  // namespace

Context::Context(std::string name, std::unique_ptr<backend::Device> device)
    : name_(std::move(name)),
      device_(std::move(device)),
      description_(device_->description()),
      pool_(std::make_unique<MemoryPool>(name_, *device_)),
      cache_(
          std::make_unique<KernelCache>(name_, *device_, DiskCache(settings::cache_directory()))) {}

Context::~Context() = default;

MemoryRef Context::allocate(std::int64_t bytes) { return pool_->allocate(bytes); }

MemoryRef Context::borrow(void* pointer, std::int64_t bytes) {
  if (bytes > 0) device_->check_borrowed(pointer, bytes);
  return std::make_shared<Memory>(Memory{.range = {pointer, 0, bytes}, .borrowed = true});
}

std::shared_ptr<const backend::Executable> Context::executable(
    const ir::Function& kernel, const backend::CompileOptions& options) {
  ir::verify(kernel);
  return with_room(*pool_, [&] { return cache_->find_or_compile(kernel, options); });
}

void Context::count_cache_hit() { cache_->count_hit(); }

void Context::launch(std::string_view name, const backend::Executable& kernel,
                     const backend::Grid& grid, std::span<const backend::Argument> arguments) {
  if (settings::debug(DebugLevel::Launches)) {
    fmt::print(stderr, "lanefuse: {}: launch {}, {} items in groups of {}\n", name_, name,
               fmt::join(std::span(grid.global).first(grid.dimensions), " x "),
               fmt::join(std::span(grid.local).first(grid.dimensions), " x "));
  }
  with_room(*pool_, [&] { device_->launch(kernel, grid, arguments); });
  launches_.fetch_add(1, std::memory_order_relaxed);
}

void Context::gemm(const backend::Gemm& product, std::span<const backend::Argument, 3> buffers) {
  if (settings::debug(DebugLevel::Launches)) {
    fmt::print(stderr, "lanefuse: {}: launch matmul in {}\n", name_,
               device_->gemm_library(product));
  }
  with_room(*pool_, [&] { device_->gemm(product, buffers); });
  launches_.fetch_add(1, std::memory_order_relaxed);
}

Stats Context::stats() const {
  Stats stats{.launches = launches_.load(std::memory_order_relaxed)};
  cache_->report(stats);
  pool_->report(stats);
  return stats;
}

}  // namespace lanefuse::runtime
