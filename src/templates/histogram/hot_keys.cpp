#include "templates/histogram/hot_keys.hpp"

#include <algorithm>
#include <bit>

namespace lanefuse::templates::histogram {

namespace {

/// A key is hot if it is one in this many of the sample.
constexpr int one_in = 128;
constexpr int least_votes = 4;
/// Two unrelated odd multipliers, so that keys which share a count do not share a slot.
constexpr std::uint32_t for_votes = 0x85ebca6b;
constexpr std::uint32_t for_slots = 0x9e3779b1;

Expr hashed(Expr key, std::uint32_t multiplier, int size) {
  if (size == 1) return lang::constant(int32, 0);
  const int bits = std::countr_zero(static_cast<unsigned>(size));
  return cast(int32, (cast(uint32, key) * multiplier) >> (32 - bits));
}

Expr at(Expr table, Expr index) { return advance(table, index, int32); }

}  // namespace

std::int64_t HotKeys::table_bytes(int group_size) {
  return 12 * group_size + 4 * max_rows + 6 * 64;
}

HotKeys::HotKeys(const Frame& frame, int rows, Expr sample)
    : frame_(frame),
      slots_(frame.structure().group_size),
      rows_(rows),
      keys_(lang::allocate(ir::Space::Local, int32, slots_, "hot_keys")),
      grants_(lang::allocate(ir::Space::Local, int32, slots_, "hot_grants")),
      row_keys_(lang::allocate(ir::Space::Local, int32, rows, "hot_rows")) {
  const Expr votes = lang::allocate(ir::Space::Local, int32, slots_, "votes");
  const Expr taken = lang::allocate(ir::Space::Local, int32, 1, "taken");
  const Expr item = frame.query(ir::Op::LocalId);
  const Expr none = lang::constant(int32, -1);
  const Expr zero = lang::constant(int32, 0);
  store(at(keys_, item), none);
  store(at(votes, item), zero);
  for_each_shared(frame, frame.index(rows), [&](Expr row) { store(at(row_keys_, row), none); });
  lang::if_(item == 0, [&] { store(taken, zero); });
  lang::barrier();

  const Expr key = cast(int32, sample);
  const int threshold = std::max(least_votes, slots_ / one_in);
  lang::if_(key >= 0, [&] {
    const Expr tally = at(votes, hashed(key, for_votes, slots_));
    const Expr count = atomic(ir::Combine::Add, tally, lang::constant(int32, 1)) + 1;
    // The vote that reaches the threshold may be a rare key's, so each doubling claims again.
    lang::if_((count >= threshold) & ((count & (count - 1)) == 0),
              [&] { atomic_cas(at(keys_, hashed(key, for_slots, slots_)), none, key); });
  });
  lang::barrier();
  grant_rows(votes, taken);
  any_ = load(int32, taken) > 0;
}

/// Each item serves one slot. The most frequent keys go first, in case the rows run out.
void HotKeys::grant_rows(Expr votes, Expr taken) const {
  const int lanes = frame_.structure().subgroup_size;
  const Expr slot = frame_.query(ir::Op::LocalId);
  const Expr key = load(int32, at(keys_, slot));
  const Expr share = load(int32, at(votes, hashed(key, for_votes, slots_))) * rows_ / slots_;
  const Expr wanted = max(1, min(share, slots_ / lanes));
  const Expr rows = lang::constant(int32, 1) << (31 - apply(ir::Op::Clz, {wanted}));
  for (const Expr is_turn : {rows > 1, rows == 1}) {
    lang::if_((key >= 0) & is_turn, [&] {
      const Expr first = atomic(ir::Combine::Add, taken, rows);
      const Expr fits = first + rows <= rows_;
      store(at(grants_, slot), ((first * lanes) << 16) | (rows * lanes - 1));
      store(at(keys_, slot), select(fits, key, -1));
      lang::for_(first, select(fits, first + rows, first), 1,
                 [&](Expr row) { store(at(row_keys_, row), key); });
    });
    lang::barrier();
  }
}

Expr HotKeys::place_of(Expr key) const {
  const Expr slot = hashed(key, for_slots, slots_);
  const auto in_rows = [&] {
    const Expr grant = cast(key.type(), load(int32, at(grants_, slot)));
    return Exprs{(grant >> 16) + (grant & frame_.query(ir::Op::LocalId))};
  };
  const Expr is_hot = (load(int32, at(keys_, slot)) == cast(int32, key)) & (key >= 0);
  return if_value(is_hot, in_rows, {frame_.index(-1)}).front();
}

void HotKeys::drain(const BinFormat& format, const Bins& rows, Expr first,
                    FunctionRef<void(const Entry&)> visit) const {
  const int lanes = frame_.structure().subgroup_size;
  lang::for_(frame_.index(0), rows_, slots_, [&](Expr earlier) {
    const Expr row = plus(earlier, frame_.query(ir::Op::LocalId));
    const Expr key = cast(row.type(), load(int32, at(row_keys_, min(row, rows_ - 1))));
    const Registers total(neutral(*format.reducer));
    // Each item begins at another lane, and so in another bank.
    lang::for_(row, select((key >= 0) & (row < rows_), row + lanes, row), 1, [&](Expr lane) {
      total.set(combine(format, total.get(), rows.get(first + row * lanes + (lane & (lanes - 1)))));
    });
    visit({key, !is_neutral(format, total.get()), total.get()});
  });
}

}  // namespace lanefuse::templates::histogram
