#include "backend/print_log.hpp"

#include <algorithm>
#include <cstdio>

#include "backend/print.hpp"
#include "backend/words.hpp"
#include "passes/rewrite.hpp"
#include "support/fail.hpp"

namespace lanefuse::backend {

using namespace lang;

std::uint32_t PrintLog::Format::record_words() const {
  std::uint32_t words = 1;
  for (const ir::Type type : operands) words += 2 * type.lanes;
  return words;
}

PrintLog::Format PrintLog::format_of(const ir::Instruction& print) {
  Format format = {print.attributes.text, std::vector<ir::Type>(print.operands.size())};
  std::ranges::transform(print.operands, format.operands.begin(), &ir::Value::type);
  return format;
}

PrintLog::PrintLog(const ir::Function& kernel, std::uint32_t capacity) : capacity_(capacity) {
  ir::walk(kernel.body, [&](const ir::Instruction& each) {
    if (each.op == ir::Op::Print) formats_.push_back(format_of(each));
  });
}

void PrintLog::lower(ir::Function& kernel, FunctionRef<Expr()> log) const {
  if (formats_.empty()) return;
  passes::rewrite(kernel, [&](const ir::Instruction& print) -> passes::Replacement {
    if (print.op != ir::Op::Print) return std::nullopt;
    const auto format = std::ranges::find(formats_, format_of(print));
    ensure(format != formats_.end(), "a pass has changed what a kernel prints");
    Exprs record = {constant(uint32, format - formats_.begin())};
    for (const ir::Value operand : print.operands) {
      for (int k = 0; k < operand.type.lanes; ++k) {
        const Exprs words = to_words(extract(operand, k));
        record.push_back(words[0]);
        record.push_back(words.size() > 1 ? words[1] : constant(uint32, 0));
      }
    }
    const Expr start = log();
    const Expr at = atomic(ir::Combine::Add, start, constant(uint32, record.size()));
    if_(
        at < capacity_,
        [&] {
          for (std::size_t k = 0; k < record.size(); ++k) {
            store(advance(start, at + (k + 1), uint32), record[k]);
          }
        },
        // Taking the words back keeps the count from wrapping.
        [&] { atomic(ir::Combine::Add, start, -constant(uint32, record.size())); });
    return Expr();
  });
}

std::int64_t PrintLog::bytes() const {
  std::uint32_t longest = 0;
  for (const Format& format : formats_) longest = std::max(longest, format.record_words());
  return word_bytes * (1 + capacity_ + longest);
}

void PrintLog::show(Reader read, std::string_view device, std::string_view kernel) const {
  std::uint32_t used = 0;
  read(&used, 0, word_bytes);
  std::vector<std::uint32_t> words(std::min<std::int64_t>(used, bytes() / word_bytes - 1));
  read(words.data(), word_bytes, word_bytes * std::ssize(words));
  std::span<const std::uint32_t> rest = words;
  while (!rest.empty() && rest[0] < formats_.size()) {
    const Format& format = formats_[rest[0]];
    if (rest.size() < format.record_words()) break;
    std::size_t next = 1;
    const std::string text = printed_text(format.text, format.operands, [&](std::size_t, int) {
      next += 2;
      return rest[next - 2] | ir::Bits{rest[next - 1]} << 32;
    });
    std::fwrite(text.data(), 1, text.size(), stdout);
    rest = rest.subspan(format.record_words());
  }
  std::fflush(stdout);
  if (used < capacity_) return;
  fmt::print(stderr, "lanefuse: {}: kernel '{}' filled its {} MiB for printing; the rest is lost\n",
             device, kernel, word_bytes * capacity_ >> 20);
}

}  // namespace lanefuse::backend
