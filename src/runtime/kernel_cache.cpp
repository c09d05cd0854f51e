#include "runtime/kernel_cache.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/ranges.h>
#include <lanefuse/error.hpp>

#include "ir/text.hpp"
#include "runtime/build_id.hpp"
#include "support/settings.hpp"

namespace lanefuse::runtime {

KernelCache::KernelCache(std::string device_name, backend::Device& device, DiskCache disk,
                         std::size_t capacity)
    : device_name_(std::move(device_name)),
      device_(device),
      target_(device.target()),
      disk_(target_.empty() ? DiskCache("") : std::move(disk)),
      capacity_(capacity) {}

KernelCache::ExecutableRef KernelCache::find_or_compile(const ir::Function& kernel,
                                                        const backend::CompileOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const Digest key = key_of(kernel, options);
  const std::shared_ptr<Entry> entry = entry_for(key);
  const std::scoped_lock lock(entry->filling);
  if (entry->executable) {
    count_hit();
    return entry->executable;
  }

  entry->executable = load_from_disk(key, kernel);
  const bool from_disk = entry->executable != nullptr;
  if (!from_disk) entry->executable = compile(key, kernel, options);
  if (settings::debug(DebugLevel::Compilations)) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "lanefuse: {}: {} {} in {:.1f} ms\n", device_name_,
               from_disk ? "loaded" : "compiled", kernel.name, time.count());
  }
  return entry->executable;
}

Digest KernelCache::key_of(const ir::Function& kernel,
                           const backend::CompileOptions& options) const {
  // A device without binaries runs the IR itself, and its reports quote the locations.
  const std::string text = ir::print(kernel, {.locations = target_.empty()});
  return digest(fmt::format("{}\n{}\n{} {}\n{}\n{}", build_id(), target_, options.fast_math,
                            options.prescheduled, fmt::join(options.disabled_passes, " "), text));
}

std::shared_ptr<KernelCache::Entry> KernelCache::entry_for(Digest key) {
  // Unloading may wait for the device, so it happens after the lock is released.
  std::shared_ptr<Entry> evicted;
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= capacity_ && !entries_.contains(key)) {
    const auto age = [](const auto& entry) { return entry.second->used_at; };
    const auto oldest = std::ranges::min_element(entries_, {}, age);
    evicted = std::move(oldest->second);
    entries_.erase(oldest);
  }
  std::shared_ptr<Entry>& entry = entries_[key];
  if (!entry) entry = std::make_shared<Entry>();
  entry->used_at = clock_++;
  return entry;
}

KernelCache::ExecutableRef KernelCache::load_from_disk(Digest key, const ir::Function& kernel) {
  const std::optional<std::string> binary = disk_.read(key);
  if (!binary) return nullptr;
  try {
    ExecutableRef executable = device_.load(kernel, *binary);
    count_hit();
    ++disk_hits_;
    return executable;
  } catch (const Error&) {
    // If the binary was not to blame, loading a fresh one will throw again.
    return nullptr;
  }
}

KernelCache::ExecutableRef KernelCache::compile(Digest key, const ir::Function& kernel,
                                                const backend::CompileOptions& options) {
  if (settings::debug(DebugLevel::Source)) fmt::print(stderr, "{}\n", ir::print(kernel));
  const std::string binary = device_.compile(kernel, options);
  ++compilations_;
  ExecutableRef executable = device_.load(kernel, binary);
  disk_.write(key, binary);
  return executable;
}

void KernelCache::report(Stats& stats) const {
  stats.compilations = compilations_;
  stats.cache_hits = hits_;
  stats.disk_cache_hits = disk_hits_;
}

}  // namespace lanefuse::runtime
