// Registers are given out by priority, and what finds none is spilled before another round. Short
// lives take the accumulators, whose results the very next instruction can read.

#include <algorithm>
#include <map>

#include "devices/vc4/compiler/machine/lives.hpp"
#include "devices/vc4/compiler/machine/spiller.hpp"
#include "devices/vc4/compiler/machine/steps.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4::compiler {

namespace {

using Bank = Operand::Bank;

/// The longest life that takes an accumulator ahead of its turn: 6 operations.
constexpr int short_life = 12;
/// Making a constant again costs one instruction, and fetching a spilled value about this many.
constexpr double fetch_cost = 20;

/// The times at which a real register is taken.
class Bookings {
 public:
  [[nodiscard]] bool admits(const Life& life) const {
    return std::ranges::none_of(life.spans, [&](Span span) {
      const auto next = begins_by_end_.upper_bound(span.begin);
      return next != begins_by_end_.end() && next->second < span.end;
    });
  }

  /// When it was last taken before `time`.
  [[nodiscard]] int free_since(int time) const {
    const auto next = begins_by_end_.upper_bound(time);
    return next == begins_by_end_.begin() ? -1 : std::prev(next)->first;
  }

  void add(const Life& life) {
    for (const Span span : life.spans) begins_by_end_.emplace(span.end, span.begin);
  }

 private:
  std::map<int, int> begins_by_end_;
};

/// Which of the instruction's two read ports an operand needs, if either.
Bank port_of(Operand operand) {
  if (operand.is_immediate()) return Bank::B;
  return operand.bank == Bank::A || operand.bank == Bank::B ? operand.bank : Bank::None;
}

class Round {
 public:
  /// Registers from `first_unspillable` on were made by spilling.
  Round(const Code& code, const Spiller& spiller, std::uint32_t first_unspillable)
      : lives_(find_lives(code)), places_(code.virtual_count), partners_(code.virtual_count) {
    accumulators_.resize(spare.index);
    file_a_.resize(file_registers);
    file_b_.resize(file_registers - (spiller.has_memory() ? Spiller::reserved_registers : 0));
    find_partners(code);

    const std::vector<std::optional<Operation>> constants = spiller.constants();
    std::vector<std::pair<double, std::uint32_t>> order;
    for (std::uint32_t v = 0; v < code.virtual_count; ++v) {
      if (lives_[v].spans.empty()) continue;
      const double density =
          lives_[v].weight / lives_[v].length() / (constants[v] ? fetch_cost : 1);
      order.emplace_back(v >= first_unspillable ? -HUGE_VAL : -density, v);
    }
    give_accumulators();
    std::ranges::sort(order);
    for (const auto& [priority, v] : order) {
      if (places_[v].exists() || give_any(v)) continue;
      ensure(v < first_unspillable, "no register is left for a spilled value");
      homeless_.push_back(v);
    }
  }

  [[nodiscard]] const std::vector<std::uint32_t>& homeless() const { return homeless_; }
  [[nodiscard]] Operand place(Operand operand) const {
    return operand.is_virtual() ? places_[operand.index] : operand;
  }

 private:
  /// An operand that is read in the same operation.
  struct Partner {
    Operand operand;
    double weight;
  };

  void find_partners(const Code& code) {
    for (const Block& block : code.blocks) {
      const double weight = frequency(block);
      for (const Operation& each : block.operations) {
        if (each.a == each.b || !each.b.exists()) continue;
        if (each.a.is_virtual()) partners_[each.a.index].push_back({each.b, weight});
        if (each.b.is_virtual()) partners_[each.b.index].push_back({each.a, weight});
      }
    }
  }

  void give_accumulators() {
    std::vector<std::pair<int, std::uint32_t>> order;
    for (std::uint32_t v = 0; v < lives_.size(); ++v) {
      const int length = lives_[v].length();
      if (length > 0 && length <= short_life) order.emplace_back(length, v);
    }
    std::ranges::sort(order);
    for (const auto& [length, v] : order) give(v, Bank::Accumulator, accumulators_);
  }

  /// The register that has been free longest leaves the scheduler most room.
  bool give(std::uint32_t v, Bank bank, std::vector<Bookings>& registers) {
    const Life& life = lives_[v];
    Bookings* best = nullptr;
    int best_since = 0;
    for (Bookings& each : registers) {
      if (!each.admits(life)) continue;
      // Beyond that distance it no longer matters, and packing keeps registers whole for long
      // lives.
      const int since = std::max(each.free_since(life.spans[0].begin), life.spans[0].begin - 48);
      if (best != nullptr && since >= best_since) continue;
      best = &each;
      best_since = since;
      if (since == life.spans[0].begin - 48) break;
    }
    if (best == nullptr) return false;
    best->add(life);
    places_[v] = {bank, static_cast<std::uint32_t>(best - registers.data())};
    return true;
  }

  [[nodiscard]] double preference_for_a(std::uint32_t v) const {
    double preference = 0;
    for (const Partner& partner : partners_[v]) {
      const Bank taken = port_of(place(partner.operand));
      if (taken != Bank::None) preference += taken == Bank::B ? partner.weight : -partner.weight;
    }
    return preference;
  }

  bool give_any(std::uint32_t v) {
    const double preference = preference_for_a(v);
    // Two operations pair more often if their operands are spread over both files.
    const bool a_first = preference == 0 ? v % 2 == 0 : preference > 0;
    return (a_first && give(v, Bank::A, file_a_)) || give(v, Bank::B, file_b_) ||
           give(v, Bank::A, file_a_) || give(v, Bank::Accumulator, accumulators_);
  }

  std::vector<Life> lives_;
  std::vector<Operand> places_;
  std::vector<std::vector<Partner>> partners_;
  std::vector<Bookings> accumulators_;
  std::vector<Bookings> file_a_;
  std::vector<Bookings> file_b_;
  std::vector<std::uint32_t> homeless_;
};

/// An instruction reads one address in each file, and rotates only what is in r0 to r3.
void route_operands(Block& block) {
  std::vector<Operation> routed;
  routed.reserve(block.operations.size());
  for (Operation each : block.operations) {
    if (each.is_copy() && each.result == each.a && !each.a.is_peripheral()) continue;
    const bool clashes = each.kind == Operation::Kind::Rotate
                             ? each.a.bank != Bank::Accumulator || each.a.index > spare.index
                             : each.a != each.b && port_of(each.a) != Bank::None &&
                                   port_of(each.a) == port_of(each.b);
    if (clashes) {
      routed.push_back(move(spare, std::exchange(each.a, spare)));
      routed.back().location = each.location;
    }
    routed.push_back(each);
  }
  block.operations = std::move(routed);
}

}  // namespace

void allocate_registers(Code& code, Binary& binary) {
  Spiller spiller(code, binary);
  const std::uint32_t first_unspillable = code.virtual_count;
  for (;;) {
    const Round round(code, spiller, first_unspillable);
    if (!round.homeless().empty()) {
      spiller.spill(round.homeless());
      continue;
    }
    code.for_each_operation([&](Operation& each) {
      for (Operand* operand : {&each.result, &each.a, &each.b}) *operand = round.place(*operand);
    });
    break;
  }
  for (Block& block : code.blocks) route_operands(block);
}

}  // namespace lanefuse::vc4::compiler
