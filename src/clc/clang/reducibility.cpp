// A loop has one entry exactly if, in a depth-first search, everything that reaches the end of its
// back edge without passing its head descends from that head.

#include <vector>

#include <clang/Analysis/CFG.h>

#include "clc/clang/survey.hpp"

namespace lanefuse::clc {

namespace {

class EntrySearch {
 public:
  using Block = const clang::CFGBlock*;

  explicit EntrySearch(const clang::CFG& graph) : visits_(graph.getNumBlockIDs()) {
    explore(&graph.getEntry(), nullptr);
  }

  /// The blocks from which one loop is entered at different places, if there are such.
  std::vector<Block> rival_entries() {
    for (const auto& [end, head] : back_edges_) {
      for (std::vector<Block> open = {end}; !open.empty();) {
        const Block block = open.back();
        open.pop_back();
        if (block == head || std::exchange(of(block).walked_for, head) == head) continue;
        if (!descends(block, head)) return {block, of(head).parent};
        for (const Block before : block->preds()) {
          if (before != nullptr && of(before).first != 0) open.push_back(before);
        }
      }
    }
    return {};
  }

 private:
  struct Visit {
    /// The clock on arriving and on leaving; 0 before that.
    int first = 0;
    int last = 0;
    Block parent = nullptr;
    Block walked_for = nullptr;
  };

  Visit& of(Block block) { return visits_[block->getBlockID()]; }

  bool descends(Block block, Block from) {
    return of(from).first <= of(block).first && of(block).last <= of(from).last;
  }

  void explore(Block block, Block parent) {
    of(block) = {.first = ++clock_, .parent = parent};
    for (const Block next : block->succs()) {
      if (next == nullptr) continue;
      if (of(next).first == 0) {
        explore(next, block);
      } else if (of(next).last == 0) {
        back_edges_.emplace_back(block, next);
      }
    }
    of(block).last = ++clock_;
  }

  std::vector<Visit> visits_;
  std::vector<std::pair<Block, Block>> back_edges_;
  int clock_ = 0;
};

}  // namespace

const clang::Stmt* irreducible_jump(const clang::FunctionDecl& function,
                                    const clang::Stmt* fallback) {
  const std::unique_ptr<clang::CFG> graph =
      clang::CFG::buildCFG(&function, function.getBody(), &function.getASTContext(), {});
  if (graph == nullptr) return nullptr;
  const std::vector<const clang::CFGBlock*> entries = EntrySearch(*graph).rival_entries();
  for (const clang::CFGBlock* entry : entries) {
    const clang::Stmt* last = entry->getTerminatorStmt();
    if (llvm::isa_and_present<clang::GotoStmt, clang::SwitchStmt>(last)) return last;
  }
  return entries.empty() ? nullptr : fallback;
}

}  // namespace lanefuse::clc
