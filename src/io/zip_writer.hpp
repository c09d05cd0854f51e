#pragma once

#include <vector>

#include "io/zip_format.hpp"
#include "support/atomic_file.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::io::zip {

/// Writes zip64 records whatever the size, so that large archives take no path of their own.
class Writer {
 public:
  using Sink = FunctionRef<void(std::string_view)>;

  explicit Writer(const std::string& path) : file_(path) {}

  /// `fill` hands the contents to its sink, in pieces of under 4 GiB.
  void add(const std::string& name, Method method, FunctionRef<void(Sink)> fill);
  /// Until then, whatever had the name before is untouched.
  void commit();

 private:
  void append(std::string_view bytes);

  AtomicFile file_;
  std::uint64_t written_ = 0;
  std::vector<Member> members_;
};

}  // namespace lanefuse::io::zip
