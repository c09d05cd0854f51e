#pragma once

// For devices without a printf to rely on: a kernel appends its values to a log, and the host makes
// the text. A log is a count of words, which starts at 0, and then records.

#include <string>
#include <vector>

#include "lang/expr.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::backend {

class PrintLog {
 public:
  /// Copies `bytes` from `offset` in the log.
  using Reader = FunctionRef<void(void* to, std::int64_t offset, std::int64_t bytes)>;

  static constexpr std::int64_t word_bytes = 4;

  /// Finds what `kernel` prints, before any pass has run. No record starts beyond `capacity` words.
  explicit PrintLog(const ir::Function& kernel, std::uint32_t capacity = 2 << 20);

  /// The kernel prints nothing.
  [[nodiscard]] bool empty() const { return formats_.empty(); }
  [[nodiscard]] std::int64_t bytes() const;

  /// Makes each `print` write to the log, to which `log` records a global pointer.
  void lower(ir::Function& kernel, FunctionRef<lang::Expr()> log) const;
  /// Writes what a launch printed to standard output.
  void show(Reader read, std::string_view device, std::string_view kernel) const;

 private:
  struct Format {
    std::string text;
    std::vector<ir::Type> operands;

    /// Its number, then two words for each lane.
    [[nodiscard]] std::uint32_t record_words() const;
    friend bool operator==(const Format&, const Format&) = default;
  };

  static Format format_of(const ir::Instruction& print);

  std::vector<Format> formats_;
  std::uint32_t capacity_;
};

}  // namespace lanefuse::backend
