#pragma once

#include <filesystem>

namespace command {

/// A place to write a file that takes its real name only on `commit`, so that several files can
/// wait for each other. Failures are lf::IoError.
class StagedFile {
 public:
  /// Fails now if the destination cannot be written.
  explicit StagedFile(const std::filesystem::path& name);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  /// It has the same ending as the name.
  [[nodiscard]] const std::filesystem::path& path() const { return staged_; }
  /// With links followed.
  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  void commit() const;

 private:
  std::filesystem::path name_;
  std::filesystem::path destination_;
  std::filesystem::path staged_;
};

}  // namespace command
