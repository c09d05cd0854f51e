#include "devices/vc4/compiler/machine/dependences.hpp"

#include <algorithm>

#include "devices/vc4/compiler/timing.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4::compiler {

namespace {

using Bank = Operand::Bank;
using Kind = Operation::Kind;

constexpr int none = -1;
/// From a write to the first instruction that can use it.
constexpr int file_delay = 2;
constexpr int rotation_delay = 2;
constexpr int sfu_delay = 3;
constexpr int vpm_read_delay = 3;

/// A register, or the flags.
struct Resource {
  int writer = none;
  std::vector<int> readers;
};

struct Tmu {
  /// Those of earlier blocks are `none`.
  std::vector<int> lookups;
  std::vector<int> pops;
};

class Finder {
 public:
  Finder(const Block& block, const Lookups& waiting)
      : operations_(block.operations), edges_(block.operations.size()) {
    for (const int unit : {0, 1}) tmus_[unit].lookups.assign(waiting[unit], none);
    for (; now_ < std::ssize(operations_); ++now_) {
      visit_registers(operations_[now_]);
      visit_tmu(operations_[now_]);
      visit_ordered_units(operations_[now_]);
    }
  }

  std::vector<std::vector<Dependence>> take(Lookups& waiting) {
    for (const int unit : {0, 1}) {
      waiting[unit] = static_cast<int>(tmus_[unit].lookups.size() - tmus_[unit].pops.size());
    }
    return std::move(edges_);
  }

 private:
  void after(int earlier, int distance, int wanted = 0) {
    if (earlier == none || earlier == now_) return;
    edges_[earlier].push_back({now_, distance, std::max(distance, wanted)});
  }

  Resource* resource(Operand operand) {
    if (operand.bank == Bank::Accumulator) return &accumulators_[operand.index];
    if (!operand.is_file()) return nullptr;
    return &files_[operand.index + (operand.bank == Bank::B ? file_registers : 0)];
  }

  [[nodiscard]] int delay_after(int writer, int usual) const {
    return writer != none && operations_[writer].starts_sfu() ? sfu_delay : usual;
  }

  void read(Resource& from, int delay) {
    after(from.writer, delay_after(from.writer, delay));
    from.readers.push_back(now_);
  }

  void write(Resource& to) {
    after(to.writer, delay_after(to.writer, 1));
    for (const int reader : to.readers) after(reader, 0);
    to = {.writer = now_};
  }

  void visit_registers(const Operation& each) {
    for (const Operand operand : {each.a, each.b}) {
      const int delay = each.kind == Kind::Rotate ? rotation_delay : 1;
      if (Resource* from = resource(operand)) read(*from, operand.is_file() ? file_delay : delay);
    }
    if (each.is_conditional()) read(flags_, 1);
    if (Resource* to = resource(each.writes_r4() ? r4 : each.result)) write(*to);
    if (each.sets_flags) write(flags_);
  }

  void visit_tmu(const Operation& each) {
    if (each.kind == Kind::Pop) {
      Tmu& tmu = tmus_[each.bits];
      ensure(tmu.pops.size() < tmu.lookups.size(), "a TMU is read before it is asked");
      after(tmu.lookups[tmu.pops.size()], 1, timing::tmu_hit);
      tmu.pops.push_back(now_);
    } else if (each.starts_lookup()) {
      Tmu& tmu = tmus_[each.result.index == address::tmu0 ? 0 : 1];
      if (!tmu.lookups.empty()) after(tmu.lookups.back(), 1);
      if (const std::ptrdiff_t freed = std::ssize(tmu.lookups) - tmu_depth; freed >= 0) {
        ensure(freed < std::ssize(tmu.pops), "a TMU is asked for too much");
        after(tmu.pops[freed], 1);
      }
      tmu.lookups.push_back(now_);
    }
  }

  void visit_ordered_units(const Operation& each) {
    if (each.a == peripheral(address::uniform)) after(std::exchange(last_uniform_, now_), 1);
    if (!each.uses_vpm() && !each.signals()) return;
    after(std::exchange(last_ordered_, now_), 1);
    if (each.result == in_a(address::vpm_setup)) last_read_setup_ = now_;
    if (each.a == peripheral(address::vpm)) after(last_read_setup_, vpm_read_delay);
    if (each.result == in_a(address::dma)) last_load_ = now_;
    if (each.a == in_a(address::dma)) after(last_load_, 1, timing::load_start + timing::load_row);
    if (each.a == in_b(address::dma))
      after(last_store_, 1, timing::store_start + timing::store_row);
    if (each.result == in_b(address::dma)) last_store_ = now_;
    if (each.result != in_b(address::dma) && !each.signals()) return;
    // Lookups that came first must have their values before anything overwrites those.
    for (const Tmu& tmu : tmus_) {
      if (!tmu.pops.empty()) after(tmu.pops.back(), 1);
    }
  }

  const std::vector<Operation>& operations_;
  std::vector<std::vector<Dependence>> edges_;
  int now_ = 0;
  std::array<Resource, 2 * file_registers> files_;
  std::array<Resource, r5.index + 1> accumulators_;
  Resource flags_;
  std::array<Tmu, 2> tmus_;
  int last_uniform_ = none;
  int last_ordered_ = none;
  int last_read_setup_ = none;
  int last_load_ = none;
  int last_store_ = none;
};

}  // namespace

std::vector<std::vector<Dependence>> find_dependences(const Block& block, Lookups& waiting) {
  return Finder(block, waiting).take(waiting);
}

}  // namespace lanefuse::vc4::compiler
