#include "templates/scan/look_back.hpp"

#include <bit>

#include "support/bit_types.hpp"
#include "support/integers.hpp"
#include "templates/scan/lanes.hpp"

namespace lanefuse::templates {

namespace {

/// Each word of the table has 32 bits of a total beside this mark, so no fence is needed.
constexpr std::int64_t posted = std::int64_t{1} << 32;
/// The counter of tickets has a cache line to itself.
constexpr int header_words = 16;

Exprs to_words(const Totals& totals) {
  Exprs words;
  for (const Expr part : totals) {
    const DType type = part.dtype();
    const Expr bits =
        cast(uint64, type == bool_ ? part : bitcast(unsigned_of_size(itemsize(type)), part));
    words.push_back((bits & (posted - 1)) | posted);
    if (itemsize(type) == 8) words.push_back((bits >> 32) | posted);
  }
  return words;
}

Totals from_words(const Exprs& words, const std::vector<DType>& types) {
  Totals totals;
  auto next = words.begin();
  for (const DType type : types) {
    Expr bits = *next++ & (posted - 1);
    if (itemsize(type) == 8) bits = bits | (*next++ << 32);
    totals.push_back(type == bool_ ? bits != 0
                                   : bitcast(type, cast(unsigned_of_size(itemsize(type)), bits)));
  }
  return totals;
}

Expr word_at(Expr node, int word) { return advance(node, lang::constant(int32, word), uint64); }

void post(Expr node, const Totals& totals) {
  int word = 0;
  for (const Expr bits : to_words(totals)) lang::atomic_store(word_at(node, word++), bits);
}

Expr is_missing(const Exprs& words) {
  Expr all = words.front();
  for (const Expr word : words) all = all & word;
  return (all & posted) == 0;
}

}  // namespace

bool LookBack::is_possible(const backend::Traits& traits) {
  // A core that spins could wait a whole time slice for a thread that the system has set aside.
  return !traits.simd_cores && traits.has_forward_progress && traits.has_device_fences &&
         traits.max_atomic_bytes >= 8 && traits.has_int64 && traits.subgroup_size >= 4;
}

LookBack::LookBack(std::int64_t lines, std::int64_t tiles, std::vector<DType> types,
                   int subgroup_size, Temporary temporary)
    : types_(std::move(types)),
      level_bits_(std::countr_zero(static_cast<unsigned>(subgroup_size))) {
  for (const DType type : types_) words_ += itemsize(type) == 8 ? 2 : 1;
  for (std::int64_t count = tiles; count > 1; count = ceil_div(count, subgroup_size)) {
    level_starts_.push_back(nodes_);
    nodes_ += round_up(count, 4);
  }
  size_ = header_words + lines * nodes_ * words_;
  slot_ = temporary(uint64, size_);
}

FusedKernel LookBack::clearing() const {
  return {.dimensions = {{size_}},
          .main = {{.kind = Step::Kind::Scalar, .type = uint64},
                   {.kind = Step::Kind::Store,
                    .type = uint64,
                    .form = {.strides = {1}},
                    .operands = {Ref{0}},
                    .source = slot_,
                    .alignment = slot_alignment}}};
}

void LookBack::bind(Bindings& bindings) {
  bindings.note(std::ssize(level_starts_));
  table_ = bindings.pointer(slot_, uint64, true);
  bound_nodes_ = bindings.variable(nodes_);
  for (const std::int64_t start : level_starts_) bound_starts_.push_back(bindings.variable(start));
}

Expr LookBack::take_ticket(const Frame& frame) const {
  const DType type = frame.instance().index_type();
  const Expr shared = lang::allocate(ir::Space::Local, type, 1, "ticket");
  lang::if_(frame.query(ir::Op::LocalId) == 0, [&] {
    const Expr one = lang::constant(uint64, 1);
    store(shared, cast(type, atomic(ir::Combine::Add, frame.parameter(table_), one)));
  });
  lang::barrier();
  return load(type, shared);
}

Expr LookBack::address(const Frame& frame, Expr line, int level, Expr node) const {
  const Expr number =
      plus(plus(times(line, frame[bound_nodes_]), frame[bound_starts_[level]]), node);
  return advance(frame.parameter(table_), plus(times(number, words_), header_words), uint64);
}

Totals LookBack::climb(const Frame& frame, Expr line, Expr tile, Totals total) const {
  const int levels = static_cast<int>(level_starts_.size());
  const int last_lane = (1 << level_bits_) - 1;
  const Expr lane = frame.query(ir::Op::LaneId);
  const auto node = [&](int level) { return tile >> (level * level_bits_); };
  // A lane that has no earlier sibling to wait for keeps the neutral element.
  std::vector<Registers> siblings;
  siblings.reserve(levels);
  for (int level = 0; level < levels; ++level) {
    siblings.emplace_back(select(lane < (node(level) & last_lane),
                                 Exprs(words_, lang::constant(uint64, 0)),
                                 to_words(neutral(frame))));
  }
  const auto poll = [&](int level) {
    lang::if_(is_missing(siblings[level].get()), [&] {
      const Expr sibling = address(frame, line, level, plus(node(level) & ~last_lane, lane));
      Exprs words;
      for (int word = 0; word < words_; ++word) {
        words.push_back(lang::atomic_load(uint64, word_at(sibling, word)));
      }
      siblings[level].set(words);
    });
  };

  Totals before = neutral(frame);
  Expr posts = lane == 0;
  for (int level = 0; level < levels; ++level) {
    lang::if_(posts, [&] { post(address(frame, line, level, node(level)), total); });
    lang::while_(
        [&] { return subgroup_reduce(ir::Combine::Or, is_missing(siblings[level].get())); },
        [&] {
          for (int higher = level; higher < levels; ++higher) poll(higher);
        });
    const Totals earlier = shuffled(through_lane(frame, from_words(siblings[level].get(), types_)),
                                    lang::constant(int32, last_lane));
    before = append(frame, earlier, before);
    total = append(frame, earlier, total);
    posts = posts & ((node(level) & last_lane) == last_lane);
  }
  return before;
}

Totals LookBack::exchange(const Frame& frame, Expr line, Expr tile, const Totals& total) const {
  const LocalTotals shared(frame, 1);
  lang::if_(frame.query(ir::Op::SubgroupId) == 0, [&] {
    const Totals before = climb(frame, line, tile, total);
    lang::if_(frame.query(ir::Op::LaneId) == 0, [&] { shared.set(frame.index(0), before); });
  });
  lang::barrier();
  return shared.get(frame.index(0));
}

}  // namespace lanefuse::templates
