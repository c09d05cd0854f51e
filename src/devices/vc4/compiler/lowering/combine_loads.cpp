// Loads of one kind form a family while nothing between them could change what they read. Members
// at equal distances are all loaded where the first of them stood.

#include <algorithm>
#include <map>

#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/lowering/aliasing.hpp"
#include "devices/vc4/compiler/lowering/polynomial.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/tested_loop.hpp"
#include "devices/vc4/compiler/lowering/transfers.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/compiler/ports.hpp"
#include "devices/vc4/compiler/setups.hpp"
#include "devices/vc4/compiler/timing.hpp"
#include "passes/rewrite.hpp"
#include "support/integers.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;

namespace {

/// The search is cubic in this.
constexpr std::size_t max_family = 48;

struct Member {
  const Instruction* load;
  Polynomial address;
};

/// In the order of the text.
using Family = std::vector<Member>;

struct Chain {
  /// In the order of their rows.
  std::vector<Member> members;
  Polynomial pitch;
  /// The rows of the VPM that one transfer may fill.
  int rows = 0;
};

bool is_pointer(Polynomial::Atom atom) { return atom.value.type.is_pointer(); }

bool suits_one_transfer(std::uint32_t pitch) {
  return pitch <= setup::max_load_pitch ||
         (std::has_single_bit(pitch) && pitch <= setup::max_shifted_pitch);
}

class Combiner {
 public:
  Combiner(const ir::Function& kernel, Resources& resources)
      : polynomials_(kernel), aliasing_(kernel, resources.overlaps), resources_(resources) {
    search(kernel.body);
  }

  bool operator()(const Instruction& instruction) {
    const auto found = chain_of_.find(&instruction);
    if (found == chain_of_.end()) return false;
    const Chain chain = std::exchange(chains_[found->second], {});
    for (std::span rest = chain.members; !rest.empty();) {
      const std::size_t count = std::min<std::size_t>(rest.size(), chain.rows);
      record(rest.first(count), chain.pitch);
      rest = rest.subspan(count);
    }
    return true;
  }

 private:
  void search(const ir::Region& region) {
    std::vector<Family> open;
    const auto close_if = [&](FunctionRef<bool(const Family&)> ends) {
      for (Family& family : open) {
        if (ends(family))
          find_chains(std::exchange(family, {}), static_cast<double>(region.body.size()));
      }
      std::erase_if(open, [](const Family& family) { return family.empty(); });
    };
    for (const Instruction& each : region.body) {
      for (const ir::Region& nested : each.regions) search(nested);
      if (has(each.op, ir::Pure)) continue;
      const bool leaves = escapes(each);
      close_if([&](const Family& family) {
        return leaves || family.size() == max_family || disturbs(each, family);
      });
      if (each.op != Op::Load || is_volatile(each) || tmu_of(each) || !Access(each).is_whole_row())
        continue;
      const Member member = {&each, polynomials_.of(each.operands[0])};
      const auto family = std::ranges::find_if(
          open, [&](const Family& other) { return are_kin(member, other.front()); });
      (family == open.end() ? open.emplace_back() : *family).push_back(member);
    }
  }

  [[nodiscard]] bool disturbs(const Instruction& instruction, const Family& family) const {
    const ir::Value pointer = family.front().load->operands[0];
    const auto itself = [&](const Instruction& each) {
      // Of the ports, only a batch's transfer writes memory, and where is no longer known.
      if (const std::optional<Port> port = port_of(each))
        return *port == Port::Store && aliasing_.may_be_written(pointer);
      return synchronises(each) ||
             (writes_memory(each.op) && aliasing_.may_alias(pointer, each.operands[0]));
    };
    return itself(instruction) ||
           std::ranges::any_of(instruction.regions, [&](const ir::Region& region) {
             return passes::contains(region, itself);
           });
  }

  static bool are_kin(const Member& a, const Member& b) {
    return a.load->result().type == b.load->result().type &&
           a.load->operands[0].type == b.load->operands[0].type &&
           (a.address - b.address).all_atoms([](Polynomial::Atom atom) {
             return !is_pointer(atom);
           });
  }

  void find_chains(Family family, double arithmetic) {
    // Any two loads are equally spaced. Among more, only three or more show a pattern.
    const std::size_t shortest = family.size() == 2 ? 2 : 3;
    for (;;) {
      Chain best;
      for (std::size_t i = 0; i < family.size() && best.members.size() < family.size(); ++i) {
        for (const Member& second : family) {
          Chain chain = follow(family, family[i], second.address - family[i].address);
          if (chain.members.size() > best.members.size()) best = std::move(chain);
        }
      }
      if (best.members.size() < shortest) return;
      const int count = static_cast<int>(best.members.size());
      const auto transfers = [&](int rows) {
        return static_cast<double>(ceil_div(count, rows)) * timing::load_start +
               count * timing::load_row;
      };
      // Three rows never cost a QPU that a batch of stores has not already cost.
      best.rows = std::max(3, timing::best_rows(arithmetic, std::min(count, setup::max_load_rows),
                                                resources_.store_rows, transfers));
      for (const Member& member : best.members) chain_of_[member.load] = chains_.size();
      std::erase_if(family, [&](const Member& each) { return chain_of_.contains(each.load); });
      chains_.push_back(std::move(best));
    }
  }

  [[nodiscard]] Chain follow(const Family& family, const Member& first,
                             const Polynomial& pitch) const {
    const std::optional<std::uint32_t> known = pitch.constant();
    // An unknown pitch is tried in the direction in which it is likely to be positive.
    if (known ? *known == 0 || !suits_one_transfer(*known)
              : static_cast<std::int32_t>(pitch.terms().rbegin()->second) < 0)
      return {};
    Chain chain = {{first}, pitch};
    int earliest = position(first);
    while (chain.members.size() < family.size()) {
      const auto next =
          std::ranges::find(family, chain.members.back().address + pitch, &Member::address);
      if (next == family.end() || next->load == first.load) break;
      chain.members.push_back(*next);
      earliest = std::min(earliest, position(*next));
    }
    const auto is_ready = [&](Polynomial::Atom atom) { return atom.position < earliest; };
    return pitch.all_atoms(is_ready) && first.address.all_atoms(is_ready) ? chain : Chain{};
  }

  [[nodiscard]] int position(const Member& member) const {
    return polynomials_.definitions().position(member.load->result());
  }

  void record(std::span<const Member> members, const Polynomial& spacing) {
    const Access load(*members.front().load);
    const int count = static_cast<int>(members.size());
    const int row = resources_.store_rows;
    resources_.load_rows = std::max(resources_.load_rows, count);
    const Transfers transfers(load.bytes, resources_);
    // Through a pointer, since that is what marks an address.
    const Expr address = cast(uint32, cast(load.pointer.type(), members.front().address.record()));
    const Expr pitch = spacing.record();
    if (aliasing_.may_be_written(load.pointer.value())) wait_for(Port::Store);
    if_(
        Transfers::can_load_with(pitch),
        [&] { transfers.load_rows(row, count, load.type.lanes, address, pitch); },
        [&] {
          Expr next = address;
          for (int k = 0; k < count; ++k, next = next + pitch) {
            transfers.load_run(word(row + k), {word(0), word(load.type.lanes)}, next);
          }
        });
    const Exprs rows = transfers.read_rows(load.type, row, count);
    for (int k = 0; k < count; ++k) define(members[k].load->result(), rows[k]);
  }

  Polynomials polynomials_;
  Aliasing aliasing_;
  Resources& resources_;
  std::vector<Chain> chains_;
  std::map<const Instruction*, std::size_t> chain_of_;
};

}  // namespace

void combine_loads(ir::Function& kernel, Resources& resources) {
  transform(kernel, Combiner(kernel, resources));
}

}  // namespace lanefuse::vc4::compiler
