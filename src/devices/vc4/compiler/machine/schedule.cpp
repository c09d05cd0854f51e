// A list scheduler: each instruction takes the operations with the longest way to the block's end.

#include "devices/vc4/compiler/machine/schedule.hpp"

#include <algorithm>

#include "devices/vc4/compiler/timing.hpp"

namespace lanefuse::vc4::compiler {

namespace {

/// No more candidates than this are tried for one place, which keeps the work linear.
constexpr std::size_t max_tries = 24;

class Scheduler {
 public:
  Scheduler(const Block& block, Lookups& waiting, std::span<const Bundle> previous, bool overlaps)
      : operations_(block.operations),
        edges_(find_dependences(block, waiting)),
        nodes_(operations_.size()),
        previous_(previous) {
    for (int i = 1; !overlaps && i < std::ssize(nodes_); ++i) edges_[i - 1].push_back({i, 1, 1});
    bool decides_branch = block.is_conditional();
    for (int i = static_cast<int>(nodes_.size()) - 1; i >= 0; --i) {
      // The sooner the branch is decided, the more is left to fill its delay slots.
      if (operations_[i].sets_flags && std::exchange(decides_branch, false)) {
        nodes_[i].height = 2 * (branch_delay_slots + 1);
      }
      // Its result may be due at the start of the next block.
      if (operations_[i].starts_lookup()) nodes_[i].height = timing::tmu_miss;
      for (const Dependence& edge : edges_[i]) {
        nodes_[i].height =
            std::max(nodes_[i].height, nodes_[edge.later].height + edge.wanted_distance);
        ++nodes_[edge.later].blockers;
      }
    }
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      if (nodes_[i].blockers == 0) make_ready(i);
    }
  }

  std::vector<Bundle> run() {
    std::vector<Bundle> bundles;
    for (; !ready_.empty(); ++now_) {
      Bundle& bundle = bundles.emplace_back();
      while (add_best(bundle, false) || (bundle.is_empty() && add_best(bundle, true))) {
      }
      ++time_;
    }
    return bundles;
  }

 private:
  struct Node {
    int height = 0;
    int blockers = 0;
    /// The first instruction that may hold it.
    int earliest = 0;
    /// The first time, stalls included, at which it need not wait.
    int unhindered = 0;
  };

  void make_ready(int node) {
    const auto rank = [&](int each) { return std::pair(-nodes_[each].height, each); };
    ready_.insert(std::ranges::lower_bound(ready_, rank(node), {}, rank), node);
  }

  bool add_best(Bundle& bundle, bool may_stall) {
    std::size_t tries = 0;
    for (auto candidate = ready_.begin(); candidate != ready_.end(); ++candidate) {
      const int node = *candidate;
      if (nodes_[node].earliest > now_ || (!may_stall && nodes_[node].unhindered > time_)) continue;
      if (++tries > max_tries) break;
      Bundle trial = bundle;
      if (!trial.add(operations_[node]) || (now_ == 0 && is_too_soon(trial))) continue;
      bundle = trial;
      ready_.erase(candidate);
      time_ = std::max(time_, nodes_[node].unhindered);
      release_successors(node);
      return true;
    }
    return false;
  }

  [[nodiscard]] bool is_too_soon(const Bundle& first) const {
    return std::ranges::any_of(previous_,
                               [&](const Bundle& each) { return first.cannot_follow(each); });
  }

  void release_successors(int node) {
    for (const Dependence& edge : edges_[node]) {
      Node& later = nodes_[edge.later];
      later.earliest = std::max(later.earliest, now_ + edge.distance);
      later.unhindered = std::max(later.unhindered, time_ + edge.wanted_distance);
      if (--later.blockers == 0) make_ready(edge.later);
    }
  }

  const std::vector<Operation>& operations_;
  std::vector<std::vector<Dependence>> edges_;
  std::vector<Node> nodes_;
  std::span<const Bundle> previous_;
  /// Highest first.
  std::vector<int> ready_;
  int now_ = 0;
  int time_ = 0;
};

}  // namespace

std::vector<Bundle> schedule(const Block& block, Lookups& waiting, std::span<const Bundle> previous,
                             bool overlaps) {
  return Scheduler(block, waiting, previous, overlaps).run();
}

}  // namespace lanefuse::vc4::compiler
