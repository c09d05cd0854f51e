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
  const int bits = std::countr_zero(static_cast<unsigned>(size));
  return cast(int32, (cast(uint32, key) * multiplier) >> (32 - bits));
}

Expr at(Expr table, Expr index) { return advance(table, index, int32); }

}  // namespace

std::int64_t HotKeys::table_bytes(int group_size) { return 12 * group_size + 4 * 64; }

HotKeys::HotKeys(const Frame& frame, int rows, Expr sample)
    : frame_(frame),
      slots_(frame.structure().group_size),
      keys_(lang::allocate(ir::Space::Local, int32, slots_, "hot_keys")),
      rows_(lang::allocate(ir::Space::Local, int32, slots_, "hot_rows")) {
  const Expr votes = lang::allocate(ir::Space::Local, int32, slots_, "votes");
  const Expr claimed = lang::allocate(ir::Space::Local, int32, 1, "claimed");
  const Expr item = frame.query(ir::Op::LocalId);
  const Expr none = lang::constant(int32, -1);
  const Expr zero = lang::constant(int32, 0);
  const Expr one = lang::constant(int32, 1);
  store(at(keys_, item), none);
  store(at(rows_, item), none);
  store(at(votes, item), zero);
  lang::if_(item == 0, [&] { store(claimed, zero); });
  lang::barrier();

  const Expr key = cast(int32, sample);
  const int threshold = std::max(least_votes, slots_ / one_in);
  lang::if_(key >= 0, [&] {
    const Expr count = atomic(ir::Combine::Add, at(votes, hashed(key, for_votes, slots_)), one) + 1;
    // The vote that reaches the threshold may be a rare key's, so each doubling claims again.
    lang::if_((count >= threshold) & ((count & (count - 1)) == 0), [&] {
      const Expr slot = hashed(key, for_slots, slots_);
      lang::if_(atomic_cas(at(keys_, slot), none, key) == none, [&] {
        const Expr row = atomic(ir::Combine::Add, claimed, one);
        lang::if_(row < rows, [&] { store(at(rows_, slot), row); });
      });
    });
  });
  lang::barrier();
  any_ = load(int32, claimed) > 0;
}

Expr HotKeys::place_of(Expr key) const {
  const Exprs cold = {frame_.index(-1)};
  const auto look_up = [&] {
    const Expr slot = hashed(key, for_slots, slots_);
    const auto in_row = [&] {
      const Expr row = cast(key.type(), load(int32, at(rows_, slot)));
      const Expr place = row * frame_.structure().subgroup_size + frame_.query(ir::Op::LaneId);
      return Exprs{place};
    };
    return if_value(load(int32, at(keys_, slot)) == cast(int32, key), in_row, cold);
  };
  return if_value(any_, look_up, cold).front();
}

void HotKeys::drain(const BinFormat& format, const Bins& rows, Expr first,
                    FunctionRef<void(Expr, const Totals&)> visit) const {
  const int lanes = frame_.structure().subgroup_size;
  const Expr slot = frame_.query(ir::Op::LocalId);
  const Expr row = cast(slot.type(), load(int32, at(rows_, slot)));
  lang::if_(row >= 0, [&] {
    const Registers total(neutral(*format.reducer));
    lang::for_(frame_.index(0), lanes, 1, [&](Expr lane) {
      total.set(combine(format, total.get(), rows.get(first + row * lanes + lane)));
    });
    lang::if_(!is_neutral(format, total.get()),
              [&] { visit(cast(slot.type(), load(int32, at(keys_, slot))), total.get()); });
  });
}

}  // namespace lanefuse::templates::histogram
