// A group orders a tile in local memory, four bits at a time. Only words move, each with a key's
// digit above its position in the tile. Every item counts the digits of a run of words in counters
// of its own, so one running total over all the counters places every word, with no atomics.

#include "array/reducers.hpp"
#include "templates/scan/lanes.hpp"
#include "templates/sort/sort_routine.hpp"

namespace lanefuse::templates {

namespace {

using Kind = SortJob::Kind;

constexpr int split_bits = 4;
/// A word is a position, a digit, and while it is being placed its rank within its item.
constexpr int digit_shift = 16;
constexpr int rank_shift = 24;
constexpr int low_half = 0xffff;
/// Of each item. A counter has a half each for two values of the four bits.
constexpr int counters_each = 8;

class Tile {
 public:
  Tile(const Frame& frame, SortTile shape)
      : frame_(frame),
        shape_(shape),
        item_(frame.query(ir::Op::LocalId)),
        words_(uint32, shape.size(), "words"),
        counters_(uint32, std::int64_t{counters_each} * shape.items, "counters"),
        slabs_(frame, 1) {}

  /// Word number `k` of those that are dealt to this item in turn.
  [[nodiscard]] Expr word(int k) const { return words_.from(item_).get(k * shape_.items); }
  void set_word(int k, Expr word) const { words_.from(item_).set(k * shape_.items, word); }

  /// Orders the words stably by `bits` of their digits. Barriers come first and last.
  void order(Expr bits) const {
    lang::barrier();
    lang::for_(frame_.index(0), bits, split_bits,
               [&](Expr first) { split(cast(uint32, plus(first, digit_shift))); });
  }

  /// How many of the first `count` ordered words have a digit below `limit`.
  [[nodiscard]] Expr count_below(Expr limit, Expr count) const {
    const Expr bound = cast(uint32, limit) << digit_shift;
    Expr found = frame_.index(0);
    for (int step = floor_power_of_two(shape_.size()); step > 0; step /= 2) {
      const Expr next = min(plus(found, step), count);
      found = select(words_.get(minus(next, 1)) < bound, next, found);
    }
    return found;
  }

 private:
  struct Counter {
    Expr index;
    Expr shift;
  };

  [[nodiscard]] Counter counter_of(Expr word, Expr shift) const {
    const Expr bits = word >> shift;
    return {(bits & (counters_each - 1)) * shape_.items, (bits & counters_each) << 1};
  }

  void split(Expr shift) const {
    const LocalArray counters = counters_.from(item_);
    for (int k = 0; k < counters_each; ++k) counters.set(k * shape_.items, 0);
    Exprs own;
    for (int k = 0; k < shape_.each; ++k)
      own.push_back(words_.from(times(item_, shape_.each)).get(k));
    for (Expr& word : own) {
      const Counter counter = counter_of(word, shift);
      const Expr seen = counters.get(counter.index);
      counters.set(counter.index, seen + (lang::constant(uint32, 1) << counter.shift));
      word = word | (seen >> counter.shift << rank_shift);
    }
    lang::barrier();
    total_counters();
    lang::barrier();
    Exprs places;
    for (const Expr word : own) {
      const Counter counter = counter_of(word, shift);
      places.push_back(((counters.get(counter.index) >> counter.shift) & low_half) +
                       (word >> rank_shift));
    }
    for (int k = 0; k < shape_.each; ++k) words_.set(places[k], own[k] & ((1 << rank_shift) - 1));
    lang::barrier();
  }

  /// Replaces each half of each counter with the total before it, the low halves all coming first.
  void total_counters() const {
    constexpr int width = 4;
    const LocalArray own = counters_.from(times(item_, counters_each));
    Exprs before;
    Expr sum = lang::constant(uint32, 0);
    for (int first = 0; first < counters_each; first += width) {
      const Expr run = load(ir::Type(uint32, width), own.address(first), 4 * width);
      for (int k = 0; k < width; ++k) {
        before.push_back(sum);
        sum = sum + extract(run, k);
      }
    }
    const Totals through = through_lane(frame_, {sum});
    const Expr last_lane = lang::constant(int32, frame_.structure().subgroup_size - 1);
    const Prefix slabs = slabs_.exchange(shuffled(through, last_lane));
    const Expr start = slabs.before[0] + (through[0] - sum) + (slabs.total[0] << 16);
    for (Expr& total : before) total = total + start;
    for (int first = 0; first < counters_each; first += width) {
      store(own.address(first), lang::pack(std::span(before).subspan(first, width)), 4 * width);
    }
  }

  const Frame& frame_;
  SortTile shape_;
  Expr item_;
  LocalArray words_;
  LocalArray counters_;
  Slabs slabs_;
};

class SortTiles final : public SortRoutine {
 public:
  SortTiles(const SortJob& job, SortTile shape, bool has_atomics)
      : SortRoutine(job), shape_(shape), has_atomics_(has_atomics) {}

  [[nodiscard]] std::string_view name() const override {
    return job().kind == Kind::Sort    ? "sort_tiles"
           : job().kind == Kind::Count ? "count_tiles"
                                       : "partition_tiles";
  }

  void bind(Bindings& bindings) override {
    SortRoutine::bind(bindings);
    bindings.note(shape_.each);
    bindings.note(has_atomics_ ? 1 : 0);
    bits_ = bindings.variable(job().bits);
  }

  void record(const Frame& outer) const override {
    const Frame frame = outer.reducing({graph::simple_reducer(ir::Combine::Add, uint32)});
    Share share{frame, own_unit(frame)};
    share.count = minus(share.unit.range.end, share.unit.range.begin);
    for (int k = 0; k < shape_.each; ++k) {
      share.positions.push_back(plus(frame.query(ir::Op::LocalId), k * shape_.items));
      share.keys.push_back(key_at(frame, share.unit.origin, share.source(k)));
    }
    switch (job().kind) {
      case Kind::Sort: sort(share); break;
      case Kind::Count: has_atomics_ ? count_atomically(share) : count_by_ordering(share); break;
      case Kind::Move: move(share); break;
    }
  }

 private:
  /// An item's part of a tile of `count` keys. Positions past those repeat the last.
  struct Share {
    const Frame& frame;
    Unit unit;
    Expr count;
    Exprs positions;
    Exprs keys;

    [[nodiscard]] Expr source(int k) const {
      return plus(unit.range.begin, min(positions[k], minus(count, 1)));
    }
  };

  /// Spelt so that no position need stay in a register while the tile is ordered.
  [[nodiscard]] Expr is_filled(const Share& share, int k) const {
    return minus(share.count, share.positions[0]) > k * shape_.items;
  }

  static Expr position_in(const Share& share, Expr word) {
    return cast(share.count.type(), word & low_half);
  }

  /// A position past the end gets the greatest digit, and so stays there.
  [[nodiscard]] Expr word_for(const Share& share, Expr key, Expr position, Expr shift,
                              int bits) const {
    const Expr own = select(position < share.count, digit(key, shift, bits), (1 << bits) - 1);
    return (own << digit_shift) | cast(uint32, position);
  }

  void for_each_digit(const Frame& frame, FunctionRef<void(Expr)> visit) const {
    lang::for_(frame.query(ir::Op::LocalId), 1 << job().bits, shape_.items, visit);
  }

  [[nodiscard]] LocalArray staged(const Share& share, const Exprs& values, const char* name) const {
    const LocalArray array(values.front().dtype(), shape_.size(), name);
    for (int k = 0; k < shape_.each; ++k)
      array.from(share.positions[0]).set(k * shape_.items, values[k]);
    return array;
  }

  void order_by_digit(const Share& share, const Tile& tile) const {
    for (int k = 0; k < shape_.each; ++k) {
      tile.set_word(
          k, word_for(share, share.keys[k], share.positions[k], shift(share.frame), job().bits));
    }
    tile.order(share.frame[bits_]);
  }

  void sort(const Share& share) const {
    constexpr int digit_bits = rank_shift - digit_shift;
    const Frame& frame = share.frame;
    const Tile tile(frame, shape_);
    const LocalArray keys = staged(share, share.keys, "keys");
    for (int k = 0; k < shape_.each; ++k) tile.set_word(k, cast(uint32, share.positions[k]));
    lang::for_(frame.index(0), frame[bits_], digit_bits, [&](Expr shift) {
      for (int k = 0; k < shape_.each; ++k) {
        const Expr position = position_in(share, tile.word(k));
        tile.set_word(k, word_for(share, keys.get(position), position, shift, digit_bits));
      }
      tile.order(min(digit_bits, minus(frame[bits_], shift)));
    });
    for (int k = 0; k < shape_.each; ++k) {
      const Expr position = position_in(share, tile.word(k));
      const Expr key = keys.get(position);
      lang::if_(is_filled(share, k), [&] {
        put(frame, plus(plus(share.unit.origin, share.positions[0]), k * shape_.items), key,
            position);
      });
    }
  }

  void count_atomically(const Share& share) const {
    const Frame& frame = share.frame;
    const LocalArray counts(int32, 1 << job().bits, "counts");
    for_each_digit(frame, [&](Expr own) { counts.set(own, 0); });
    lang::barrier();
    for (int k = 0; k < shape_.each; ++k) {
      const Expr count = counts.address(digit(share.keys[k], shift(frame), job().bits));
      lang::if_(is_filled(share, k),
                [&] { atomic(ir::Combine::Add, count, lang::constant(int32, 1)); });
    }
    lang::barrier();
    for_each_digit(frame, [&](Expr own) {
      store(table_entry(frame, share.unit, own), cast(job().index_type(), counts.get(own)));
    });
  }

  void count_by_ordering(const Share& share) const {
    const Tile tile(share.frame, shape_);
    order_by_digit(share, tile);
    for_each_digit(share.frame, [&](Expr own) {
      store(table_entry(share.frame, share.unit, own),
            minus(tile.count_below(plus(own, 1), share.count), tile.count_below(own, share.count)));
    });
  }

  /// The keys of one digit leave the tile together, so that neighbouring items write neighbours.
  void move(const Share& share) const {
    const Frame& frame = share.frame;
    const DType index_type = job().index_type();
    const Tile tile(frame, shape_);
    const LocalArray offsets(index_type, 1 << job().bits, "offsets");
    Exprs orders;
    for (int k = 0; job().from.order != -1 && k < shape_.each; ++k) {
      orders.push_back(order_at(frame, share.unit.origin, share.source(k)));
    }
    for_each_digit(frame, [&](Expr own) {
      offsets.set(own,
                  plus(share.unit.origin, load(index_type, table_entry(frame, share.unit, own))));
    });
    const LocalArray keys = staged(share, share.keys, "keys");
    const LocalArray order = orders.empty() ? keys : staged(share, orders, "order");
    order_by_digit(share, tile);
    for_each_digit(frame, [&](Expr own) {
      offsets.set(own, minus(offsets.get(own), tile.count_below(plus(own, 1), share.count)));
    });
    lang::barrier();
    for (int k = 0; k < shape_.each; ++k) {
      const Expr word = tile.word(k);
      const Expr position = position_in(share, word);
      const Expr target =
          plus(plus(offsets.get(word >> digit_shift), share.positions[0]), k * shape_.items);
      const Expr key = keys.get(position);
      const Expr first =
          orders.empty() ? plus(share.unit.range.begin, position) : order.get(position);
      lang::if_(is_filled(share, k), [&] { put(frame, target, key, first); });
    }
  }

  SortTile shape_;
  bool has_atomics_;
  Number bits_;
};

std::int64_t local_bytes(const SortJob& job, SortTile tile, int subgroup_size) {
  // The slabs' totals, and padding.
  const int slabs = tile.items / subgroup_size;
  const int slack = 256 + (slabs > max_gathered ? 5 * slabs : 0);
  const bool moves = job.kind != Kind::Sort;
  const int order_bytes = moves && job.to.order != -1 ? itemsize(job.index_type()) : 0;
  return std::int64_t{tile.size()} * (4 + itemsize(job.type) + order_bytes) +
         std::int64_t{tile.items} * 4 * counters_each +
         (moves ? itemsize(job.index_type()) << job.bits : 0) + slack;
}

}  // namespace

std::optional<SortTile> choose_sort_tile(const SortJob& job, const backend::Traits& traits) {
  const bool is_whole = job.kind == Kind::Sort;
  const int most_items = is_whole ? traits.max_group_size : traits.preferred_group_size;
  std::optional<SortTile> best;
  for (int items = traits.subgroup_size; items <= most_items; items *= 2) {
    // An odd number of words for each item keeps their runs in different banks.
    for (const int each : {5, 9, 13, 17}) {
      const SortTile tile{items, each};
      const std::int64_t bytes = local_bytes(job, tile, traits.subgroup_size);
      if (tile.size() > low_half || bytes > traits.local_memory_bytes) continue;
      if (is_whole && tile.size() >= job.length) return tile;
      if (!is_whole && (!best || tile.size() > best->size())) best = tile;
    }
  }
  return best;
}

Instance in_tiles(const SortJob& job, SortTile tile, const backend::Traits& traits) {
  const bool has_atomics = job.kind == Kind::Count && traits.max_atomic_bytes >= 4;
  return launch_of(std::make_shared<SortTiles>(job, tile, has_atomics), job, traits, tile.items,
                   job.rows * job.chunks());
}

}  // namespace lanefuse::templates
