#pragma once

// What must be known about a function before it is translated: how each variable is used, and where
// each jump lands.
//
// A jump is a goto, or a switch going to one of its cases. Labels are numbered from 1 in the order
// of the source. A sequence is a compound statement, or any other body of a loop or a switch.

#include <cstdint>
#include <unordered_map>

#include <clang/AST/Decl.h>
#include <clang/AST/Stmt.h>

namespace lanefuse::clc {

class Unit;

class Survey {
 public:
  enum class Use : std::uint8_t { Read, Written, AddressTaken };

  /// A goto is made within the innermost sequence that holds both it and its label.
  struct Goto {
    const clang::Stmt* sequence = nullptr;
    int label = 0;
    bool goes_back = false;
  };

  /// The statements of a sequence that gotos repeat, by position; none if `first` is above `last`.
  struct Cycle {
    int first = INT32_MAX;
    int last = -1;
  };

  /// Refuses irreducible control flow, and nesting beyond the limit.
  Survey(Unit& unit, const clang::FunctionDecl& function);

  /// The most that is done with it.
  [[nodiscard]] Use use(const clang::VarDecl& variable) const { return find(uses_, &variable); }
  /// Of a label or a case.
  [[nodiscard]] int number(const clang::Stmt& label) const { return find(numbers_, &label); }
  /// The last label in `statement` that a jump enters it for, or 0.
  [[nodiscard]] int last_entry(const clang::Stmt* statement) const {
    return find(entries_, statement);
  }
  [[nodiscard]] Goto route(const clang::GotoStmt& jump) const { return find(gotos_, &jump); }
  [[nodiscard]] Cycle cycle(const clang::Stmt& sequence) const { return find(cycles_, &sequence); }

 private:
  friend class JumpFinder;

  template <class Map>
  static typename Map::mapped_type find(const Map& map, typename Map::key_type key) {
    const auto found = map.find(key);
    return found == map.end() ? typename Map::mapped_type{} : found->second;
  }

  void note_uses(const clang::Stmt* statement);
  void note_use(const clang::Expr* object, Use use);

  std::unordered_map<const clang::VarDecl*, Use> uses_;
  std::unordered_map<const clang::Stmt*, int> numbers_;
  std::unordered_map<const clang::Stmt*, int> entries_;
  std::unordered_map<const clang::Stmt*, Goto> gotos_;
  std::unordered_map<const clang::Stmt*, Cycle> cycles_;
};

/// The array that `pointer` is the decay of, or null.
const clang::Expr* decayed_array(const clang::Expr* pointer);

/// The goto or switch that lets a loop be entered at two places, or null if none does. `fallback`
/// stands in where no single jump is to blame.
const clang::Stmt* irreducible_jump(const clang::FunctionDecl& function,
                                    const clang::Stmt* fallback);

}  // namespace lanefuse::clc
