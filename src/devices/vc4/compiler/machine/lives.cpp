#include "devices/vc4/compiler/machine/lives.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lanefuse::vc4::compiler {

namespace {

void sort_and_join(std::vector<Span>& spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  std::size_t kept = 0;
  for (const Span span : spans) {
    if (kept > 0 && span.begin <= spans[kept - 1].end) {
      spans[kept - 1].end = std::max(spans[kept - 1].end, span.end);
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
  spans.shrink_to_fit();
}

/// Goes back from each read to the writes that reach it.
class LifeFinder {
 public:
  explicit LifeFinder(const Code& code)
      : sources_(predecessors(code)),
        lives_(code.virtual_count),
        writes_(code.virtual_count),
        exposed_(code.virtual_count),
        visitor_(code.blocks.size(), code.virtual_count) {
    int time = 0;
    for (const Block& block : code.blocks) {
      extents_.push_back({time, time + 2 * static_cast<int>(block.operations.size())});
      time = extents_.back().end;
      note_accesses(block, static_cast<int>(extents_.size()) - 1);
    }
  }

  std::vector<Life> take() {
    for (std::uint32_t v = 0; v < lives_.size(); ++v) {
      extend_through_blocks(v);
      sort_and_join(lives_[v].spans);
    }
    return std::move(lives_);
  }

 private:
  void note_accesses(const Block& block, int number) {
    int time = extents_[number].begin;
    const double weight = frequency(block);
    for (const Operation& operation : block.operations) {
      for_each_read(operation, [&](Operand read) {
        if (!read.is_virtual()) return;
        lives_[read.index].weight += weight;
        if (!reach_back(read.index, number, time + 1)) exposed_[read.index].push_back(number);
      });
      if (const Operand written = operation.result; written.is_virtual()) {
        lives_[written.index].weight += weight;
        lives_[written.index].spans.push_back({time + 1, time + 2});
        writes_[written.index].push_back(time + 1);
      }
      time += 2;
    }
  }

  /// Makes `v` live in the block up to `end`, and tells whether the block writes it before that.
  bool reach_back(std::uint32_t v, int block, int end) {
    const auto later = std::ranges::lower_bound(writes_[v], end);
    const int start = extents_[block].begin;
    const bool is_written = later != writes_[v].begin() && later[-1] >= start;
    if (start < end) lives_[v].spans.push_back({is_written ? later[-1] : start, end});
    return is_written;
  }

  void extend_through_blocks(std::uint32_t v) {
    std::vector<int>& pending = exposed_[v];
    while (!pending.empty()) {
      const int block = pending.back();
      pending.pop_back();
      for (const int source : sources_[block]) {
        if (std::exchange(visitor_[source], v) == v) continue;
        if (!reach_back(v, source, extents_[source].end)) pending.push_back(source);
      }
    }
  }

  std::vector<std::vector<int>> sources_;
  std::vector<Span> extents_;
  std::vector<Life> lives_;
  std::vector<std::vector<int>> writes_;
  /// The blocks at whose start each register is needed.
  std::vector<std::vector<int>> exposed_;
  /// The last register that was found to be needed at each block's end.
  std::vector<std::uint32_t> visitor_;
};

}  // namespace

int Life::length() const {
  int total = 0;
  for (const Span span : spans) total += span.end - span.begin;
  return total;
}

bool Life::overlaps(const Life& other) const {
  if (other.spans.size() < spans.size()) return other.overlaps(*this);
  return std::ranges::any_of(spans, [&](Span span) {
    const auto next = std::ranges::upper_bound(other.spans, span.begin, {}, &Span::end);
    return next != other.spans.end() && next->begin < span.end;
  });
}

void Life::absorb(const Life& other) {
  weight += other.weight;
  spans.insert(spans.end(), other.spans.begin(), other.spans.end());
  sort_and_join(spans);
}

double frequency(const Block& block) { return std::pow(4.0, std::min(block.loop_depth, 12)); }

std::vector<Life> find_lives(const Code& code) { return LifeFinder(code).take(); }

}  // namespace lanefuse::vc4::compiler
