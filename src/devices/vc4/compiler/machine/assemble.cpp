#include <algorithm>

#include "devices/vc4/compiler/machine/listing.hpp"
#include "devices/vc4/compiler/machine/schedule.hpp"
#include "devices/vc4/compiler/machine/steps.hpp"

namespace lanefuse::vc4::compiler {

namespace {

constexpr int instruction_bytes = 8;

/// A block's instructions. The offset of each branch is the number of a block.
struct Laid {
  std::vector<Bundle> bundles;
  /// The one that runs last on the way to each successor.
  std::vector<std::pair<int, Bundle>> exits;
  Lookups waiting = {};
};

Bundle branch(BranchCondition condition, int target, ir::Location location) {
  return {{.signal = Signal::Branch,
           .immediate = static_cast<std::uint32_t>(target),
           .branch_condition = condition,
           .is_relative = true},
          location};
}

Origin origin_of(const Bundle& bundle, std::vector<std::string>& files) {
  const ir::Location place = bundle.location();
  if (place.file == nullptr) return {.is_undefined = bundle.is_undefined()};
  const auto file = static_cast<int>(std::ranges::find(files, place.file) - files.begin());
  if (file == std::ssize(files)) files.emplace_back(place.file);
  return {file, place.line, place.column, bundle.is_undefined()};
}

class Assembler {
 public:
  Assembler(const Code& code, bool overlaps)
      : code_(code), overlaps_(overlaps), sources_(predecessors(code)), laid_(code.blocks.size()) {
    for (int b = 0; b < std::ssize(laid_); ++b) {
      lay(b);
      // Only now is it known what runs before a loop of one block.
      if (starts_too_soon(b)) lay(b);
    }
    for (int b = 0; b < std::ssize(laid_); ++b) {
      if (starts_too_soon(b)) laid_[b].bundles.emplace(laid_[b].bundles.begin());
    }
  }

  [[nodiscard]] Listing listing() const {
    std::vector<int> starts = {0};
    for (const Laid& each : laid_) starts.push_back(starts.back() + std::ssize(each.bundles));
    Listing lines;
    for (const Laid& each : laid_) {
      for (const Bundle& bundle : each.bundles) {
        const Instruction& instruction = bundle.instruction();
        lines.push_back(
            {bundle, instruction.signal == Signal::Branch ? starts[instruction.immediate] : -1});
      }
    }
    return lines;
  }

 private:
  [[nodiscard]] std::vector<Bundle> run_before(int b) const {
    std::vector<Bundle> previous;
    for (const int source : sources_[b]) {
      for (const auto& [target, bundle] : laid_[source].exits) {
        if (target == b) previous.push_back(bundle);
      }
    }
    return previous;
  }

  [[nodiscard]] bool starts_too_soon(int b) const {
    return std::ranges::any_of(run_before(b), [&](const Bundle& each) {
      return laid_[b].bundles.front().cannot_follow(each);
    });
  }

  void lay(int b) {
    const Block& block = code_.blocks[b];
    // Each block but the entry can be reached from an earlier one.
    Laid laid = {.waiting = b == 0 ? Lookups{} : laid_[sources_[b].front()].waiting};
    laid.bundles = schedule(block, laid.waiting, run_before(b), overlaps_);
    if (block.taken == Block::none) {
      laid.bundles.push_back({{.signal = Signal::End}, {}});
      laid.bundles.resize(laid.bundles.size() + 2);
    } else if (!block.is_conditional()) {
      go_to(block.taken, b, laid, 0);
    } else {
      const bool inverts = block.taken == b + 1;
      const int target = inverts ? block.other : block.taken;
      const BranchCondition condition = inverts ? opposite(block.condition) : block.condition;
      insert_branch(branch(condition, target, block.branch_location), laid, decided_at(laid));
      laid.exits.emplace_back(target, laid.bundles.back());
      go_to(inverts ? block.taken : block.other, b, laid, laid.bundles.size());
    }
    laid_[b] = std::move(laid);
  }

  static std::size_t decided_at(const Laid& laid) {
    std::size_t end = laid.bundles.size();
    while (end > 0 && !laid.bundles[end - 1].instruction().sets_flags) --end;
    return end;
  }

  void go_to(int target, int b, Laid& laid, std::size_t earliest) const {
    if (target != b + 1) insert_branch(branch(BranchCondition::Always, target, {}), laid, earliest);
    if (laid.bundles.empty()) laid.bundles.emplace_back();
    laid.exits.emplace_back(target, laid.bundles.back());
  }

  /// The block's last instructions become the delay slots. The branch also parts its neighbours, so
  /// it can stand in for a `nop`.
  void insert_branch(const Bundle& jump, Laid& laid, std::size_t earliest) const {
    std::vector<Bundle>& bundles = laid.bundles;
    const std::size_t movable = std::min<std::size_t>(bundles.size(), branch_delay_slots);
    std::size_t at = overlaps_ ? std::max(earliest, bundles.size() - movable) : bundles.size();
    if (at > earliest && bundles[at - 1].is_empty()) {
      bundles[--at] = jump;
    } else {
      bundles.insert(bundles.begin() + static_cast<std::ptrdiff_t>(at), jump);
    }
    bundles.resize(at + 1 + branch_delay_slots);
  }

  const Code& code_;
  bool overlaps_;
  std::vector<std::vector<int>> sources_;
  std::vector<Laid> laid_;
};

}  // namespace

void assemble(const Code& code, bool overlaps, Binary& binary) {
  Listing lines = Assembler(code, overlaps).listing();
  if (overlaps) fill_delay_slots(lines);
  for (const Line& line : lines) {
    Instruction instruction = line.bundle.instruction();
    const std::int64_t resumes = std::ssize(binary.code) + 1 + branch_delay_slots;
    if (line.is_branch()) instruction.immediate = (line.target - resumes) * instruction_bytes;
    binary.code.push_back(encode(instruction));
    binary.origins.push_back(origin_of(line.bundle, binary.files));
  }
}

}  // namespace lanefuse::vc4::compiler
