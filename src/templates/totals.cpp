#include "templates/totals.hpp"

#include <algorithm>
#include <bit>

namespace lanefuse::templates {

namespace {

using Member = graph::ScalarFunctionRef graph::Reducer::*;

Totals join(const Frame& frame, Member function, const Totals& a, const Totals& b) {
  Totals joined;
  for (const graph::ReducerRef& reference : frame.reducers()) {
    const graph::Reducer& reducer = *reference;
    Exprs arguments;
    for (const Totals* side : {&a, &b}) {
      const auto first = side->begin() + std::ssize(joined);
      arguments.insert(arguments.end(), first, first + std::ssize(reducer.types));
    }
    std::ranges::copy(lang::call((reducer.*function)->code, arguments), std::back_inserter(joined));
  }
  return joined;
}

Totals with_neighbour(const Frame& frame, const Totals& own, Expr distance) {
  const Expr lane = lang::query(ir::Op::LaneId, distance.dtype());
  Totals other;
  for (const Expr part : own) other.push_back(shuffle(part, lane ^ distance));
  if (!frame.instance().kernel.is_ordered()) return combine(frame, own, other);
  const Expr is_first = (lane & distance) == 0;
  return combine(frame, select(is_first, own, other), select(is_first, other, own));
}

}  // namespace

Totals neutral(const graph::Reducer& reducer) {
  Totals totals(reducer.types.size());
  std::ranges::transform(reducer.types, reducer.neutral, totals.begin(), lang::from_bits);
  return totals;
}

Totals neutral(const Frame& frame) {
  Totals totals;
  for (const graph::ReducerRef& reducer : frame.reducers()) {
    std::ranges::copy(neutral(*reducer), std::back_inserter(totals));
  }
  return totals;
}

Totals append(const Frame& frame, const Totals& earlier, const Totals& later) {
  return join(frame, &graph::Reducer::append, earlier, later);
}

Totals append_all(const Frame& frame, std::vector<Totals> in_order) {
  for (std::size_t gap = 1; gap < in_order.size(); gap *= 2) {
    for (std::size_t at = 0; at + gap < in_order.size(); at += 2 * gap) {
      in_order[at] = append(frame, in_order[at], in_order[at + gap]);
    }
  }
  return in_order.front();
}

Totals combine(const Frame& frame, const Totals& a, const Totals& b) {
  return join(frame, &graph::Reducer::combine, a, b);
}

Totals select(Expr condition, const Totals& if_true, const Totals& if_false) {
  Totals chosen;
  for (std::size_t part = 0; part < if_true.size(); ++part) {
    chosen.push_back(lang::select(condition, if_true[part], if_false[part]));
  }
  return chosen;
}

Totals masked(const Frame& frame, const Point& point, const Totals& totals) {
  return point.valid.exists() ? select(point.valid, totals, neutral(frame)) : totals;
}

Totals across_lanes(const Frame& frame, const Totals& own, Expr team_size) {
  const std::vector<graph::ReducerRef>& reducers = frame.reducers();
  const auto is_native = [](const graph::ReducerRef& r) { return r->native.has_value(); };
  Totals totals = own;
  if (!team_size.exists() && std::ranges::all_of(reducers, is_native)) {
    for (std::size_t part = 0; part < totals.size(); ++part) {
      totals[part] = subgroup_reduce(*reducers[part]->native, totals[part]);
    }
    return totals;
  }
  for (int distance = 1; distance < frame.structure().subgroup_size; distance *= 2) {
    const auto widen = [&] {
      return with_neighbour(frame, totals, lang::constant(int32, distance));
    };
    totals = team_size.exists() ? if_value(team_size > distance, widen, totals) : widen();
  }
  return totals;
}

Totals across_distances(const Frame& frame, Totals own, int first, int end) {
  for (int distance = first; distance < end; distance *= 2) {
    own = with_neighbour(frame, own, lang::constant(int32, distance));
  }
  return own;
}

int gathering_block(int count) { return 1 << std::bit_width(static_cast<unsigned>(count)) / 2; }

LocalTotals thinned(const Frame& frame, const LocalTotals& shared, int& subgroups, int lines) {
  if (subgroups <= max_gathered) return shared;
  const int block = gathering_block(subgroups);
  subgroups /= block;
  LocalTotals blocks(frame, subgroups * lines);
  const Expr item = frame.query(ir::Op::LocalId);
  lang::if_(item < subgroups * lines, [&] {
    const Expr first = plus(times(item & -lines, block), item & (lines - 1));
    Totals totals = shared.get(first);
    for (int k = 1; k < block; ++k)
      totals = combine(frame, totals, shared.get(plus(first, k * lines)));
    blocks.set(item, totals);
  });
  lang::barrier();
  return blocks;
}

Totals across_group(const Frame& frame, const Totals& own) {
  const int subgroup_size = frame.structure().subgroup_size;
  int subgroups = frame.structure().group_size / subgroup_size;
  Totals subtotal = across_lanes(frame, own);
  if (subgroups <= 1) return subtotal;
  const LocalTotals all(frame, subgroups);
  const Expr lane = frame.query(ir::Op::LaneId);
  lang::if_(lane == 0, [&] { all.set(frame.query(ir::Op::SubgroupId), subtotal); });
  lang::barrier();
  const LocalTotals shared = thinned(frame, all, subgroups, 1);
  // Every run of `span` lanes gathers all the subtotals, so that none needs masking.
  const int span = std::min(subgroups, subgroup_size);
  Totals gathered = shared.get(lane & (span - 1));
  for (int first = span; first < subgroups; first += span) {
    gathered = combine(frame, gathered, shared.get(plus(lane, first)));
  }
  return across_lanes(frame, gathered, frame.index(span));
}

Totals Registers::get() const {
  Totals totals;
  for (const lang::Var& part : parts_) totals.push_back(part.get());
  return totals;
}

void Registers::set(const Totals& totals) const {
  for (std::size_t part = 0; part < parts_.size(); ++part) parts_[part].set(totals[part]);
}

LocalTotals::LocalTotals(const Frame& frame, int count) : count_(count) {
  for (const graph::ReducerRef& reducer : frame.reducers()) {
    types_.insert(types_.end(), reducer->types.begin(), reducer->types.end());
  }
  for (std::size_t part = 0; part < types_.size(); ++part) {
    parts_.push_back(lang::allocate(ir::Space::Local, stored_type(part), count, "totals"));
  }
}

/// NVIDIA's assembler, of CUDA 13.0, has mixed up flags that it loaded eight at a time as bytes.
DType LocalTotals::stored_type(std::size_t part) const {
  return types_[part] == bool_ && count_ <= max_gathered ? uint32 : types_[part];
}

Totals LocalTotals::get(Expr index) const {
  Totals totals;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const DType stored = stored_type(part);
    totals.push_back(cast(types_[part], load(stored, advance(parts_[part], index, stored))));
  }
  return totals;
}

void LocalTotals::set(Expr index, const Totals& totals) const {
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const DType stored = stored_type(part);
    store(advance(parts_[part], index, stored), cast(stored, totals[part]));
  }
}

}  // namespace lanefuse::templates
