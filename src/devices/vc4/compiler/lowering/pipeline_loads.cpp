// Each TMU is kept full: when a result is taken, the lookup that is due four places later is made,
// be it for this trip or the next. The last trip is a copy that asks for no next one, so nothing is
// ever read that the kernel would not read.

#include <algorithm>

#include "devices/vc4/compiler/lowering/lookups.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/tested_loop.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// A longer trip has work enough to hide its own lookups behind.
constexpr int max_size = 200;

class Pipeliner {
 public:
  Pipeliner(const TestedLoop& loop, const Definitions& definitions, Resources& resources)
      : loop_(loop), definitions_(definitions), resources_(resources) {
    find_foreseeable();
    std::vector<const Instruction*> early;
    for (const Instruction& each : loop.body) {
      if (tmu_of(each) && all_foreseeable(each.operands)) early.push_back(&each);
    }
    // Results come in order, so a lookup that cannot be made early needs a TMU to itself.
    std::size_t lookups = 0;
    ir::walk(loop.loop->regions[0],
             [&](const Instruction& each) { lookups += tmu_of(each) ? 1 : 0; });
    const std::size_t units = lookups == early.size() ? 2 : 1;
    for (std::size_t i = 0; i < early.size(); ++i) queues_[i % units].push_back(early[i]);
  }

  [[nodiscard]] bool gains() const {
    return !queues_[0].empty() && is_foreseeable(loop_.condition);
  }

  void record() {
    block_for(*loop_.loop, [&] {
      Trip first(loop_, definitions_, loop_.loop->operands);
      for (const Instruction& each : loop_.header) first.copy(each);
      if_(first.is_done(), [&] { first.leave(); });
      for (const int unit : {0, 1}) {
        for (std::size_t i = 0; i < window(unit); ++i) ask(unit, i, first);
      }
      Trip last(loop_, definitions_, all_but_last_trip());
      record_body(last, nullptr);
      Trip(loop_, definitions_, last[loop_.repeat->operands]).leave();
    });
  }

 private:
  static Port port(int unit) { return unit == 0 ? Port::Tmu0 : Port::Tmu1; }

  [[nodiscard]] std::size_t window(int unit) const {
    return std::min<std::size_t>(queues_[unit].size(), tmu_depth);
  }

  [[nodiscard]] bool is_foreseeable(Value value) const {
    return !definitions_.is_inside(value, *loop_.loop) || foreseeable_[value] != 0;
  }
  [[nodiscard]] bool all_foreseeable(const std::vector<Value>& values) const {
    return std::ranges::all_of(values, [&](Value each) { return is_foreseeable(each); });
  }

  /// The values that follow from the loop's counters by arithmetic alone.
  void find_foreseeable() {
    for (const Value argument : loop_.arguments()) foreseeable_[argument] = 1;
    for (bool has_shrunk = true; has_shrunk;) {
      for (const Instruction& each : loop_.loop->regions[0].body) {
        if (has(each.op, ir::Pure))
          foreseeable_[each.result()] = all_foreseeable(each.operands) ? 1 : 0;
      }
      has_shrunk = false;
      for (std::size_t i = 0; i < loop_.arguments().size(); ++i) {
        if (!is_foreseeable(loop_.repeat->operands[i]))
          has_shrunk |= std::exchange(foreseeable_[loop_.arguments()[i]], 0) != 0;
      }
    }
  }

  static Access in_trip(const Instruction& load, Trip& trip) {
    return Access({Op::Load, load.results, trip[load.operands]});
  }

  void ask(int unit, std::size_t place, Trip& trip) {
    const Instruction& load = *queues_[unit][place];
    builder().set_location(load.location);
    request(port(unit), in_trip(load, trip), resources_);
  }

  /// Gives the arguments of the last.
  std::vector<Value> all_but_last_trip() {
    std::vector<ir::Type> types;
    for (const Value argument : loop_.arguments()) types.push_back(argument.type);
    return builder().loop(
        loop_.loop->operands, types, [&](ir::Label label, std::span<const Value> arguments) {
          Trip now(loop_, definitions_, arguments);
          std::vector<Value> ahead(arguments.begin(), arguments.end());
          for (std::size_t i = 0; i < ahead.size(); ++i) {
            if (is_foreseeable(loop_.arguments()[i])) ahead[i] = now[loop_.repeat->operands[i]];
          }
          Trip next(loop_, definitions_, ahead);
          if_(next.is_done(), [&] { builder().exit(label, {arguments.begin(), arguments.end()}); });
          record_body(now, &next);
          return now[loop_.repeat->operands];
        });
  }

  void record_body(Trip& now, Trip* next) {
    for (const Instruction& each : loop_.body) {
      if (take_result(each, now, next)) continue;
      Instruction other = each;
      const auto move_aside = [](Instruction& load) {
        if (tmu_of(load)) send_through(Port::Tmu1, load);
      };
      move_aside(other);
      for (ir::Region& region : other.regions) ir::walk(region, move_aside);
      now.copy(other);
    }
  }

  bool take_result(const Instruction& load, Trip& now, Trip* next) {
    for (const int unit : {0, 1}) {
      const std::vector<const Instruction*>& queue = queues_[unit];
      const auto found = std::ranges::find(queue, &load);
      if (found == queue.end()) continue;
      builder().set_location(load.location);
      now.set(load.result(), receive(port(unit), in_trip(load, now)));
      const std::size_t due = (found - queue.begin()) + window(unit);
      if (due < queue.size()) {
        ask(unit, due, now);
      } else if (next != nullptr) {
        ask(unit, due - queue.size(), *next);
      }
      return true;
    }
    return false;
  }

  const TestedLoop& loop_;
  const Definitions& definitions_;
  Resources& resources_;
  passes::ValueMap<char> foreseeable_;
  std::array<std::vector<const Instruction*>, 2> queues_;
};

}  // namespace

void pipeline_loads(ir::Function& kernel, Resources& resources) {
  const Definitions definitions(kernel);
  transform(kernel, [&](const Instruction& each) {
    const std::optional<TestedLoop> loop = TestedLoop::match(each);
    if (!loop || !loop->is_plain(max_size)) return false;
    Pipeliner pipeliner(*loop, definitions, resources);
    if (pipeliner.gains()) pipeliner.record();
    return pipeliner.gains();
  });
}

}  // namespace lanefuse::vc4::compiler
