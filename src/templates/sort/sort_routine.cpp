#include "templates/sort/sort_routine.hpp"

#include "support/bit_types.hpp"
#include "templates/cost.hpp"

namespace lanefuse::templates {

SortRoutine::SortRoutine(const SortJob& job) : job_(job) {
  const std::int64_t count = job.rows * job.length;
  traffic[job.from.keys].read = count * itemsize(job.type);
  traffic[job.from.order].read = count * itemsize(job.from.order_type);
  traffic[job.to.keys].written = count * itemsize(job.type);
  traffic[job.to.order].written = count * itemsize(job.to.order_type);
  if (job.table != -1) {
    Traffic& table = traffic[job.table];
    (job.kind == SortJob::Kind::Count ? table.written : table.read) =
        (job.rows * job.chunks() * itemsize(job.index_type())) << job.bits;
  }
  traffic.erase(-1);
}

void SortRoutine::bind(Bindings& bindings) {
  const auto pointer = [&](int slot, DType type, bool is_written) {
    bindings.note(slot == -1 ? 0 : 1);
    return slot == -1 ? -1 : bindings.pointer(slot, type, is_written);
  };
  bindings.note(static_cast<int>(job_.kind));
  bindings.note(job_.descending ? 1 : 0);
  bindings.note(job_.kind == SortJob::Kind::Sort ? 0 : job_.bits);
  from_.keys = pointer(job_.from.keys, job_.type, false);
  from_.order = pointer(job_.from.order, job_.from.order_type, false);
  to_.keys = pointer(job_.to.keys, job_.type, true);
  to_.order = pointer(job_.to.order, job_.to.order_type, true);
  table_ = pointer(job_.table, job_.index_type(), job_.kind == SortJob::Kind::Count);
  rows_ = bindings.variable(job_.rows);
  length_ = bindings.variable(job_.length);
  shift_ = bindings.variable(job_.shift);
  chunk_ = bindings.variable(job_.chunk);
  chunks_ = bindings.divisor(job_.chunks());
}

SortRoutine::Unit SortRoutine::own_unit(const Frame& frame) const {
  const auto [row, chunk] = frame.divide(frame.query(ir::Op::GroupId), chunks_);
  return {row, chunk, times(row, length(frame)), frame.share(chunk, chunk_, length(frame))};
}

Expr SortRoutine::ordinal(Expr key) const {
  const DType type = job_.type;
  const auto number = [&](ir::Bits bits) { return lang::from_bits(job_.ordinal_type(), bits); };
  const ir::Bits sign = ir::Bits{1} << (8 * itemsize(type) - 1);
  const Expr all_ones = number(sign | (sign - 1));
  const Expr bits = cast(job_.ordinal_type(),
                         type == bool_ ? key : bitcast(unsigned_of_size(itemsize(type)), key));
  if (!is_floating(type)) {
    const Expr rising = is_signed_integer(type) ? bits ^ number(sign) : bits;
    return job_.descending ? rising ^ all_ones : rising;
  }
  // Both zeros come out as `sign`.
  const Expr magnitude = bits & number(sign - 1);
  const Expr is_early = job_.descending ? bits == magnitude : bits != magnitude;
  const Expr ordered = number(sign) + select(is_early, -magnitude, magnitude);
  return select(magnitude > number(ir::highest_bits(type)), all_ones, ordered);
}

Expr SortRoutine::digit(Expr key, Expr shift, int bits) const {
  return cast(uint32, ordinal(key) >> cast(job_.ordinal_type(), shift)) & ((1 << bits) - 1);
}

Expr SortRoutine::key_at(const Frame& frame, Expr origin, Expr position) const {
  return load(job_.type, advance(frame.parameter(from_.keys), plus(origin, position), job_.type));
}

Expr SortRoutine::order_at(const Frame& frame, Expr origin, Expr position) const {
  if (from_.order < 0) return position;
  const DType type = job_.from.order_type;
  return load(type, advance(frame.parameter(from_.order), plus(origin, position), type));
}

void SortRoutine::put(const Frame& frame, Expr index, Expr key, Expr order) const {
  const DType type = job_.to.order_type;
  if (to_.keys >= 0) store(advance(frame.parameter(to_.keys), index, job_.type), key);
  if (to_.order >= 0) store(advance(frame.parameter(to_.order), index, type), cast(type, order));
}

Expr SortRoutine::table_entry(const Frame& frame, const Unit& unit, Expr digit) const {
  const Expr line = plus(times(unit.row, 1 << job_.bits), digit);
  return advance(frame.parameter(table_), plus(times(line, frame[chunks_.value]), unit.chunk),
                 job_.index_type());
}

Instance launch_of(std::shared_ptr<SortRoutine> routine, const SortJob& job,
                   const backend::Traits& traits, int group_size, std::int64_t groups) {
  constexpr double operations_per_bit = 8;
  Instance launch{.routine = std::move(routine)};
  launch.schedule.structure = {.simd_cores = traits.simd_cores,
                               .wide_indices = job.is_wide(),
                               .subgroup_size = std::min(group_size, traits.subgroup_size),
                               .group_size = group_size};
  launch.schedule.sizes.groups = groups;
  Cost cost{.operations =
                operations_per_bit * job.bits * static_cast<double>(job.rows * job.length)};
  for (const auto& [slot, moved] : launch.routine->traffic)
    cost.bytes += moved.read + moved.written;
  launch.routine->seconds = seconds_for(cost, launch, traits);
  return launch;
}

}  // namespace lanefuse::templates
