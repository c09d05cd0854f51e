#include "templates/staged_output.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "support/integers.hpp"

namespace lanefuse::templates {

namespace {

/// For each slot that is written, its stores from left to right.
std::vector<std::vector<int>> stores_by_output(const Stage& stage) {
  std::map<int, std::vector<int>> by_slot;
  for (int at = 0; at < std::ssize(stage); ++at) {
    if (stage[at].kind == Step::Kind::Store) by_slot[stage[at].source].push_back(at);
  }
  std::vector<std::vector<int>> outputs;
  for (auto& [slot, stores] : by_slot) {
    std::ranges::sort(stores, {}, [&](int at) { return stage[at].form.offset; });
    outputs.push_back(std::move(stores));
  }
  // Kernels that differ only in the numbers of their slots must share their code.
  std::ranges::sort(outputs);
  return outputs;
}

/// In how many pieces the stores write all from the start of one row to that of the next; 0 if they
/// do anything else.
int pieces_of_row(const FusedKernel& kernel, const std::vector<int>& stores,
                  const std::vector<int>& sweeps) {
  const Form& leftmost = kernel.main[stores.front()].form;
  std::int64_t next = leftmost.offset;
  int pieces = 0;
  for (const int at : stores) {
    const Step& step = kernel.main[at];
    const int d = sweeps[at];
    if (step.form.offset != next || step.form.strides[0] != leftmost.strides[0] ||
        !step.form.terms.empty() || (d != 0 && step.form.strides[d] != 1))
      return 0;
    next += d == 0 ? step.packed() : kernel.dimensions[d].extent;
    pieces += step.packed();
  }
  return next - leftmost.offset == leftmost.strides[0] ? pieces : 0;
}

}  // namespace

std::int64_t StagedOutput::room(std::int64_t rows) const {
  return rows * capacity + (has_gaps ? rows * capacity * gap_bytes / line_bytes : 0);
}

std::vector<StagedOutput> outputs_to_stage(const FusedKernel& kernel,
                                           const std::vector<int>& sweeps, std::int64_t row_bytes,
                                           int access_bytes) {
  // The barrier costs more than it saves on longer pieces, on fewer elements, or on stores that are
  // a small part of what a row moves.
  constexpr std::int64_t longest_piece_bytes = 192;
  constexpr int least_length = 5;
  constexpr int bytes_of_eight_banks = 32;
  std::vector<StagedOutput> outputs;
  for (std::vector<int>& stores : stores_by_output(kernel.main)) {
    const Step& leftmost = kernel.main[stores.front()];
    const int pieces = pieces_of_row(kernel, stores, sweeps);
    const int size = itemsize(leftmost.type);
    const std::int64_t length = leftmost.form.strides[0];
    if (leftmost.type == bool_ || length < least_length ||
        length * size > pieces * longest_piece_bytes || 2 * length * size < row_bytes)
      continue;
    const int aligned = std::max(1, std::min(access_bytes, leftmost.alignment) / size);
    outputs.push_back(
        {.stores = std::move(stores),
         .type = leftmost.type,
         .capacity = size_class(length),
         .alignment = static_cast<int>(std::gcd(leftmost.form.offset, aligned)),
         .has_gaps = length * size % bytes_of_eight_banks == 0 && pieces >= length / 2});
  }
  return outputs;
}

int staged_output_of(std::span<const StagedOutput> outputs, int step) {
  for (int output = 0; output < std::ssize(outputs); ++output) {
    if (std::ranges::count(outputs[output].stores, step) > 0) return output;
  }
  return -1;
}

std::int64_t staged_bytes(std::span<const StagedOutput> outputs, std::int64_t rows) {
  constexpr int alignment = 64;
  std::int64_t bytes = 0;
  for (const StagedOutput& output : outputs)
    bytes += round_up(output.room(rows) * itemsize(output.type), alignment);
  return bytes;
}

}  // namespace lanefuse::templates
