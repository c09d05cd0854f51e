#include "templates/scan/scan_routine.hpp"

#include <algorithm>
#include <utility>

#include "support/integers.hpp"
#include "templates/scan/lines.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

/// The steps that those of one kind need, without looking through a Scan.
std::vector<bool> needed_by(const Stage& steps, Kind kind) {
  std::vector<bool> needed(steps.size());
  for (std::size_t at = steps.size(); at-- > 0;) {
    if (steps[at].kind != kind && (!needed[at] || steps[at].kind == Kind::Scan)) continue;
    needed[at] = true;
    Step::for_each_input(steps[at], [&](int input) { needed[input] = true; });
  }
  return needed;
}

std::vector<PointEvaluator> evaluators_for(const Frame& frame, const Batch& batch) {
  std::vector<PointEvaluator> evaluators;
  evaluators.reserve(batch.points.size());
  for (const Point& point : batch.points) {
    evaluators.emplace_back(frame, frame.instance().kernel.main, frame.instance().main, point,
                            batch.width);
  }
  return evaluators;
}

void run_needed(const Stage& steps, Kind by, std::vector<PointEvaluator>& evaluators) {
  const std::vector<bool> needed = needed_by(steps, by);
  for (int at = 0; at < std::ssize(steps); ++at) {
    if (!needed[at] || steps[at].kind == Kind::Scan) continue;
    for (PointEvaluator& evaluator : evaluators) evaluator.run(at);
  }
}

}  // namespace

void ScanRoutine::describe(const Instance& launch) {
  if (!launch.arrangement.inner_is_reduced()) {
    columns = launch.kernel.dimensions[launch.arrangement.inner].extent;
  }
  for (const graph::ReducerRef& reducer : scan_reducers(launch.kernel)) {
    types.insert(types.end(), reducer->types.begin(), reducer->types.end());
  }
  is_blocked = std::ranges::any_of(types, is_floating);
}

void ScanRoutine::bind(Bindings& bindings) {
  bindings.note(is_blocked ? 1 : 0);
  bindings.note(columns == 1 ? 1 : 0);
  bindings.note(std::ssize(carry_slots));
  if (columns == 1) {
    columns_ = block_ = blocks_.value = {.constant = 1};
  } else {
    columns_ = bindings.variable(columns);
    block_ = bindings.variable(block);
    blocks_ = bindings.divisor(blocks);
  }
  if (carry_slots.empty()) return;
  for (std::size_t part = 0; part < types.size(); ++part) {
    carries_.push_back(bindings.pointer(carry_slots[part], types[part], only_totals));
  }
  carry_line_stride_ = bindings.variable(carry_layout.line_stride);
  carry_step_ = bindings.variable(carry_layout.step);
}

ScanRoutine::Unit ScanRoutine::unit(const Frame& frame, Expr number) const {
  const auto [rest, own_block] = frame.divide(number, blocks_);
  const auto [outer, chunk] = frame.divide(rest, frame.sizes().splits);
  const Expr column = times(own_block, frame[block_]);
  const Expr is_last = plus(own_block, 1) == frame[blocks_.value];
  return {frame.place(frame.instance().kept, times(outer, frame[columns_])).shifted(column),
          select(is_last, minus(frame[columns_], column), frame[block_]), chunk,
          frame.share(chunk, frame.sizes().chunk, frame[frame.instance().reduced.count])};
}

Exprs ScanRoutine::carry_addresses(const Frame& frame, Expr line, Expr chunk) const {
  const Expr index = plus(times(line, frame[carry_line_stride_]), times(chunk, frame[carry_step_]));
  Exprs addresses;
  for (std::size_t part = 0; part < types.size(); ++part) {
    addresses.push_back(advance(frame.parameter(carries_[part]), index, types[part]));
  }
  return addresses;
}

Totals ScanRoutine::carry(const Frame& frame, const Unit& unit, Expr line, Expr valid) const {
  if (carries_.empty() || only_totals) return neutral(frame);
  const auto read = [&] {
    Exprs parts = carry_addresses(frame, plus(unit.first.flat, line), minus(unit.chunk, 1));
    for (std::size_t part = 0; part < types.size(); ++part)
      parts[part] = load(types[part], parts[part]);
    return parts;
  };
  return if_value(both(unit.chunk > 0, valid), read, neutral(frame));
}

void ScanRoutine::leave_total(const Frame& frame, const Unit& unit, Expr line,
                              const Totals& total) const {
  const Exprs addresses = carry_addresses(frame, plus(unit.first.flat, line), unit.chunk);
  for (std::size_t part = 0; part < types.size(); ++part) store(addresses[part], total[part]);
}

std::vector<Totals> scan_inputs(const Frame& frame, const Batch& batch) {
  const Stage& steps = frame.instance().kernel.main;
  std::vector<PointEvaluator> evaluators = evaluators_for(frame, batch);
  run_needed(steps, Kind::Scan, evaluators);
  std::vector<Totals> inputs;
  for (const PointEvaluator& evaluator : evaluators) {
    for (int element = 0; element < batch.width; ++element) {
      Totals& parts = inputs.emplace_back();
      for (int at = 0; at < std::ssize(steps); ++at) {
        if (steps[at].kind != Kind::Scan) continue;
        std::ranges::copy(evaluator.operands(at, element), std::back_inserter(parts));
      }
    }
  }
  return inputs;
}

void store_scanned(const Frame& frame, const Batch& batch, const std::vector<Totals>& scanned) {
  const Stage& steps = frame.instance().kernel.main;
  std::vector<PointEvaluator> evaluators = evaluators_for(frame, batch);
  std::ptrdiff_t end = 0;
  for (int at = 0; at < std::ssize(steps); ++at) {
    if (steps[at].kind != Kind::Scan) continue;
    const std::ptrdiff_t begin = std::exchange(end, end + std::ssize(steps[at].reducer->types));
    auto next = scanned.begin();
    for (PointEvaluator& evaluator : evaluators) {
      std::vector<Exprs> elements(batch.width);
      for (Exprs& element : elements) {
        element.assign(next->begin() + begin, next->begin() + end);
        ++next;
      }
      evaluator.supply_tuples(at, std::move(elements));
    }
  }
  run_needed(steps, Kind::Store, evaluators);
}

void for_each_stretch(const Range& range, std::int64_t step, bool is_blocked,
                      FunctionRef<void(const Range&)> stretch) {
  if (!is_blocked) {
    stretch(range);
    return;
  }
  const std::int64_t length = max_serial_steps * step;
  lang::for_(range.begin, range.end, length,
             [&](Expr begin) { stretch({begin, min(range.end, plus(begin, length))}); });
}

void cut_into_chunks(Instance& launch, const backend::Traits& traits, std::int64_t units,
                     std::int64_t step) {
  // Cutting costs two more launches and a second read, which less work than this does not repay.
  constexpr double min_launches_of_work = 8;
  constexpr std::int64_t min_chunk_steps = 2;
  const FusedKernel& kernel = launch.kernel;
  const std::int64_t length = kernel.positions(true);
  const std::int64_t resident =
      std::int64_t{traits.compute_units} *
      (traits.simd_cores
           ? 1
           : std::max(1, traits.resident_items / launch.schedule.structure.group_size));
  const std::int64_t unit_bytes =
      2 * length * total_bytes(kernel) * kernel.positions(false) / units;
  const double seconds_alone =
      static_cast<double>(unit_bytes) * static_cast<double>(resident) / traits.bytes_per_second;
  // Cores must also be woken, and a GPU's memory is busy long before all its items are.
  const double waking = traits.simd_cores ? 32 : 1;
  const bool is_idle = (traits.simd_cores ? units : 6 * units) < resident &&
                       seconds_alone > min_launches_of_work * waking * traits.launch_seconds;
  const std::int64_t wanted = is_idle ? ceil_div(8 * resident, units) : 1;
  Sizes& sizes = launch.schedule.sizes;
  sizes.chunk = step * std::clamp(ceil_div(length, wanted * step), min_chunk_steps,
                                  max_serial_steps * max_serial_steps);
  sizes.splits = ceil_div(length, sizes.chunk);
}

int total_bytes(const FusedKernel& kernel) {
  int bytes = 0;
  for (const graph::ReducerRef& reducer : scan_reducers(kernel)) {
    for (const DType type : reducer->types) bytes += itemsize(type);
  }
  return bytes;
}

}  // namespace lanefuse::templates
