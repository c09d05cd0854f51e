#include <algorithm>

#include "devices/vc4/compiler/machine/listing.hpp"

namespace lanefuse::vc4::compiler {

namespace {

/// From a branch to the line after its delay slots.
constexpr int branch_length = 1 + branch_delay_slots;
/// How far the search for a register's next use goes.
constexpr int horizon = 200;

bool is_unconditional(const Line& branch) {
  return branch.bundle.instruction().branch_condition == BranchCondition::Always;
}

class Filler {
 public:
  explicit Filler(Listing& lines) : lines_(lines), is_target_(lines.size()) {
    for (const Line& line : lines_) {
      if (line.is_branch()) is_target_[line.target] = true;
    }
  }

  void run() {
    // A branch back is usually taken. For any other, the lines after its slots move up into them.
    std::vector<bool> is_dropped(lines_.size());
    for (int at = 0; at < std::ssize(lines_); ++at) {
      if (!lines_[at].is_branch()) continue;
      const int end = at + branch_length;
      const bool is_taken = is_unconditional(lines_[at]) || lines_[at].target < at;
      const int count = is_taken ? 0 : movable(at, end, lines_[at].target);
      std::fill_n(is_dropped.begin() + end - count, count, true);
      if (count == 0) fill_from_target(at);
    }
    drop(is_dropped);
  }

 private:
  /// Whether anything from `at` on may read these before it writes them.
  bool needs(Registers registers, int at, int& budget) const {
    for (int branch = -1; registers.any() && at < std::ssize(lines_); ++at) {
      if (branch >= 0 && at == branch + branch_length) {
        if (needs(registers, lines_[branch].target, budget)) return true;
        if (is_unconditional(lines_[branch])) return false;
      }
      if (--budget < 0 || (lines_[at].bundle.reads() & registers).any()) return true;
      registers &= ~lines_[at].bundle.writes();
      if (lines_[at].is_branch()) branch = at;
    }
    return false;
  }

  [[nodiscard]] int first_empty_slot(int branch) const {
    int slot = branch + branch_length;
    while (lines_[slot - 1].bundle.is_empty()) --slot;
    return slot;
  }

  /// How many lines from `from` on can run in the branch's last slots. `other_way` is -1 for none.
  [[nodiscard]] int movable(int branch, int from, int other_way) const {
    const int end = branch + branch_length;
    const int room = end - first_empty_slot(branch);
    int count = 0;
    for (; count < room; ++count) {
      const Line& line = lines_[from + count];
      int budget = horizon;
      if (line.is_branch() || line.bundle.instruction().signal == Signal::End) break;
      if (from == end && is_target_[from + count]) break;
      if (other_way >= 0 &&
          (line.bundle.has_effect() || needs(line.bundle.writes(), other_way, budget)))
        break;
    }
    return count == room && count > 0 &&
                   lines_[from].bundle.cannot_follow(lines_[end - count - 1].bundle)
               ? count - 1
               : count;
  }

  void fill_from_target(int branch) {
    int& target = lines_[branch].target;
    const int end = branch + branch_length;
    if (target == end) return;
    const int count = movable(branch, target, is_unconditional(lines_[branch]) ? -1 : end);
    std::copy_n(lines_.begin() + target, count, lines_.begin() + end - count);
    is_target_[target += count] = true;
  }

  void drop(const std::vector<bool>& is_dropped) {
    std::vector<int> places(lines_.size());
    int kept = 0;
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      places[at] = kept;
      if (!is_dropped[at]) lines_[kept++] = lines_[at];
    }
    lines_.resize(kept);
    for (Line& line : lines_) {
      if (line.is_branch()) line.target = places[line.target];
    }
  }

  Listing& lines_;
  std::vector<bool> is_target_;
};

}  // namespace

void fill_delay_slots(Listing& lines) { Filler(lines).run(); }

}  // namespace lanefuse::vc4::compiler
