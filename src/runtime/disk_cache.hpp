#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <lanefuse/system.hpp>

#include "support/hash.hpp"

namespace lanefuse::runtime {

/// Binaries by key, in a folder that processes share without locks. It never fails: an entry that
/// cannot be read is absent, and one that cannot be written is dropped.
class DiskCache {
 public:
  static constexpr std::int64_t default_capacity = 256 << 20;

  /// An empty `directory` keeps nothing.
  explicit DiskCache(std::string directory, std::int64_t capacity = default_capacity)
      : directory_(std::move(directory)), capacity_(capacity) {}

  [[nodiscard]] std::optional<std::string> read(Digest key) const;
  void write(Digest key, std::string_view binary) const;
  /// Removes abandoned temporaries, and the longest unused entries beyond the capacity.
  void evict() const;

  [[nodiscard]] CacheInfo info() const;
  /// Unlike the rest, throws IoError if it cannot.
  void clear() const;

 private:
  [[nodiscard]] std::string path_of(Digest key) const;

  std::string directory_;
  std::int64_t capacity_;
};

}  // namespace lanefuse::runtime
