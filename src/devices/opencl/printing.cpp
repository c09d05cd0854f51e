#include "devices/opencl/printing.hpp"

#include <algorithm>
#include <cstdio>

#include "backend/print.hpp"
#include "devices/opencl/words.hpp"
#include "passes/rewrite.hpp"
#include "support/fail.hpp"

namespace lanefuse::opencl {

using namespace lang;

namespace {

/// A log is a count of words, then records. None starts beyond this many.
constexpr std::uint32_t capacity = 2 << 20;
constexpr std::int64_t word_bytes = 4;

}  // namespace

std::uint32_t Prints::Format::record_words() const {
  std::uint32_t words = 1;
  for (const ir::Type type : operands) words += 2 * type.lanes;
  return words;
}

Prints::Format Prints::format_of(const ir::Instruction& print) {
  Format format = {print.attributes.text, std::vector<ir::Type>(print.operands.size())};
  std::ranges::transform(print.operands, format.operands.begin(), &ir::Value::type);
  return format;
}

Prints::Prints(const ir::Function& kernel) {
  ir::walk(kernel.body, [&](const ir::Instruction& each) {
    if (each.op == ir::Op::Print) formats_.push_back(format_of(each));
  });
}

void Prints::lower(ir::Function& kernel, Interface& interface) const {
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
    const Expr log =
        interface.request({Slot::Source::PrintLog}, ir::Type::pointer(ir::Space::Global));
    const Expr at = atomic(ir::Combine::Add, log, constant(uint32, record.size()));
    if_(
        at < capacity,
        [&] {
          for (std::size_t k = 0; k < record.size(); ++k) {
            store(advance(log, at + (k + 1), uint32), record[k]);
          }
        },
        // Taking the words back keeps the count from wrapping.
        [&] { atomic(ir::Combine::Add, log, -constant(uint32, record.size())); });
    return Expr();
  });
}

std::uint32_t Prints::log_words() const {
  std::uint32_t longest = 0;
  for (const Format& format : formats_) longest = std::max(longest, format.record_words());
  return 1 + capacity + longest;
}

Owned<cl_mem> Prints::new_log(Queue& queue) const {
  Owned<cl_mem> log = queue.allocate(word_bytes * log_words(), "hold what a kernel prints");
  queue.zero({log.get(), 0, word_bytes});
  return log;
}

void Prints::show(Queue& queue, cl_mem log, std::string_view kernel) const {
  std::uint32_t used = 0;
  queue.read(&used, {log, 0, word_bytes});
  std::vector<std::uint32_t> words(std::min(used, log_words() - 1));
  queue.read(words.data(), {log, word_bytes, word_bytes * std::ssize(words)});
  std::span<const std::uint32_t> rest = words;
  while (!rest.empty() && rest[0] < formats_.size()) {
    const Format& format = formats_[rest[0]];
    if (rest.size() < format.record_words()) break;
    std::size_t next = 1;
    const std::string text =
        backend::printed_text(format.text, format.operands, [&](std::size_t, int) {
          next += 2;
          return rest[next - 2] | ir::Bits{rest[next - 1]} << 32;
        });
    std::fwrite(text.data(), 1, text.size(), stdout);
    rest = rest.subspan(format.record_words());
  }
  std::fflush(stdout);
  if (used < capacity) return;
  fmt::print(stderr, "lanefuse: {}: kernel '{}' filled its {} MiB for printing; the rest is lost\n",
             queue.name(), kernel, word_bytes * capacity >> 20);
}

}  // namespace lanefuse::opencl
