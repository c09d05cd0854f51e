#pragma once

#include <filesystem>
#include <fstream>
#include <vector>

#include "io/zip_format.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::io::zip {

/// Its IoErrors give only the cause.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  /// Hands `use` the member's contents as a stream, and then checks all of them against its CRC.
  void read(const Member& member, FunctionRef<void(std::istream&)> use);

 private:
  std::string bytes_at(std::uint64_t offset, std::uint64_t count);
  template <class Record>
  Record record_at(std::uint64_t offset);

  Zip64End find_end();
  std::uint64_t data_offset(const Member& member);

  std::ifstream file_;
  std::uint64_t file_bytes_ = 0;
  std::vector<Member> members_;
};

}  // namespace lanefuse::io::zip
