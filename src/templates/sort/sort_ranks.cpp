// A team of lanes leaves a row's ordinals in local memory, and each lane counts those that come
// before its own. The work is quadratic, but has no branches and fills the lanes.

#include <algorithm>
#include <bit>

#include "templates/sort/sort_routine.hpp"

namespace lanefuse::templates {

namespace {

class SortRanks final : public SortRoutine {
 public:
  SortRanks(const SortJob& job, const backend::Traits& traits) : SortRoutine(job) {
    constexpr int max_each = 4;
    const int padded = ceil_power_of_two(job.length);
    const int lanes = traits.subgroup_size;
    team = traits.simd_cores ? lanes
                             : std::clamp(padded / max_each, std::min({padded, lanes, 8}), lanes);
    each = std::clamp(padded / team, 1, max_each);
    // An odd pitch keeps the teams of a subgroup in different banks.
    pitch = std::max(padded, team) + (traits.simd_cores ? 0 : 1);
    const std::int64_t room = traits.local_memory_bytes / pitch / itemsize(job.ordinal_type());
    const std::int64_t wanted = traits.simd_cores ? 1 : traits.preferred_group_size / team;
    teams = room == 0 ? 0 : floor_power_of_two(std::min(room, wanted));
    rows_per_group =
        teams * ceil_div(traits.simd_cores ? 4096 : 4, traits.simd_cores ? padded : each);
  }

  [[nodiscard]] std::string_view name() const override { return "sort_ranks"; }

  void bind(Bindings& bindings) override {
    SortRoutine::bind(bindings);
    for (const int fact : {team, each, pitch}) bindings.note(fact);
    rows_per_group_ = bindings.variable(rows_per_group);
  }

  void record(const Frame& frame) const override {
    const LocalArray ordinals(signed_type(), std::int64_t{teams} * pitch, "ordinals");
    const Expr item = frame.query(ir::Op::LocalId);
    const Expr own_team =
        teams == 1 ? frame.index(0) : item >> std::countr_zero(static_cast<unsigned>(team));
    const Range own = frame.share(frame.query(ir::Op::GroupId), rows_per_group_, rows(frame));
    lang::for_(own.begin, own.end, teams, [&](Expr first) {
      const Expr row = plus(first, own_team);
      sort_row(frame, ordinals,
               {times(row, length(frame)), times(own_team, pitch),
                teams == 1 ? item : item & (team - 1), teams == 1 ? Expr() : row < own.end});
    });
  }

  int team = 1;
  int each = 1;
  int pitch = 1;
  int teams = 1;
  std::int64_t rows_per_group = 1;

 private:
  struct Seat {
    /// Where the row starts, in memory and in local memory.
    Expr origin;
    Expr home;
    Expr rank;
    Expr valid;
  };

  /// SIMD units compare signed numbers in one instruction.
  [[nodiscard]] DType signed_type() const { return itemsize(job().type) == 8 ? int64 : int32; }

  void sort_row(const Frame& frame, const LocalArray& ordinals, const Seat& seat) const {
    const Expr count = length(frame);
    const auto for_each_batch = [&](FunctionRef<void(Expr first, const Exprs&)> visit) {
      lang::for_(frame.index(0), count, team * each, [&](Expr first) {
        Exprs positions;
        for (int k = 0; k < each; ++k) positions.push_back(plus(plus(first, k * team), seat.rank));
        visit(first, positions);
      });
    };
    const auto exists = [&](Expr position) { return both(seat.valid, position < count); };

    for_each_batch([&](Expr, const Exprs& positions) {
      const Expr lowest = lang::from_bits(signed_type(), ir::lowest_bits(signed_type()));
      for (const Expr position : positions) {
        const auto read = [&] { return Exprs{key_at(frame, seat.origin, position)}; };
        const Expr key = if_value(exists(position), read, {lang::from_bits(job().type, 0)})[0];
        ordinals.set(plus(seat.home, position), cast(signed_type(), ordinal(key)) ^ lowest);
      }
    });
    lang::barrier();
    for_each_batch([&](Expr first, const Exprs& positions) {
      const Exprs places = count_earlier(frame, ordinals, seat, first, positions);
      for (int k = 0; k < each; ++k) {
        lang::if_(exists(positions[k]), [&] {
          put(frame, plus(seat.origin, places[k]), key_at(frame, seat.origin, positions[k]),
              positions[k]);
        });
      }
    });
    lang::barrier();
  }

  [[nodiscard]] Exprs count_earlier(const Frame& frame, const LocalArray& ordinals,
                                    const Seat& seat, Expr first, const Exprs& positions) const {
    Exprs own;
    for (const Expr position : positions) own.push_back(ordinals.get(plus(seat.home, position)));
    // A key starts from its position, and moves down for each greater one before it and up for each
    // lesser one after it. Which side another is on needs testing only in the lanes' own stretch.
    const Registers places(positions);
    for (int stretch = -1; stretch <= each; ++stretch) {
      const Expr begin = stretch < 0 ? frame.index(0) : plus(first, stretch * team);
      const Expr end =
          stretch == each ? length(frame) : min(length(frame), plus(first, (stretch + 1) * team));
      lang::for_(begin, end, 1, [&](Expr at) {
        const Expr other = ordinals.get(plus(seat.home, at));
        Exprs counts = places.get();
        for (int k = 0; k < each; ++k) {
          const Expr is_greater = own[k] < other;
          const Expr is_lesser = other < own[k];
          const bool is_own = stretch == k;
          if (stretch <= k)
            counts[k] =
                counts[k] - cast(at.type(), is_own ? is_greater & (at < positions[k]) : is_greater);
          if (stretch >= k)
            counts[k] =
                counts[k] + cast(at.type(), is_own ? is_lesser & (positions[k] < at) : is_lesser);
        }
        places.set(counts);
      });
    }
    return places.get();
  }

  Number rows_per_group_;
};

}  // namespace

bool can_sort_by_ranks(const SortJob& job, const backend::Traits& traits) {
  // Beyond this, the few passes of a radix sort take less.
  const std::int64_t max_length = std::max(32, (traits.simd_cores ? 8 : 3) * job.bits);
  if (job.length > max_length) return false;
  const SortRanks ranks(job, traits);
  return ranks.teams * ranks.team >= traits.subgroup_size;
}

Instance sort_by_ranks(const SortJob& job, const backend::Traits& traits) {
  const auto ranks = std::make_shared<SortRanks>(job, traits);
  return launch_of(ranks, job, traits, ranks->teams * ranks->team,
                   ceil_div(job.rows, ranks->rows_per_group));
}

}  // namespace lanefuse::templates
