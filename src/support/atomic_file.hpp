#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lanefuse {

/// A file that appears under its name whole or not at all. Every failure is an IoError.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Without a commit, leaves whatever had the name before.
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Replaces bytes that were written before.
  void overwrite(std::int64_t offset, std::string_view bytes);

  /// `Synced` also survives a power cut, at the price of waiting for the disk.
  enum class Durability { Buffered, Synced };
  void commit(Durability durability);

 private:
  [[noreturn]] void fail_with_errno() const;

  std::string path_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace lanefuse
