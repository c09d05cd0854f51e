#pragma once

// Walks a kernel's AST, and those of the functions that it calls, and records what they do.

#include <optional>
#include <unordered_map>
#include <vector>

#include <llvm/Support/SaveAndRestore.h>

#include "clc/clang/statics.hpp"
#include "clc/clang/unit.hpp"
#include "clc/place.hpp"
#include "clc/printf.hpp"

namespace lanefuse::clc {

ir::Function lower_kernel(Unit& unit, const clang::FunctionDecl& kernel);

/// Whether the source has the body of what is called.
bool is_defined(const clang::CallExpr& call);

class Lowering {
 public:
  explicit Lowering(Unit& unit) : unit_(unit), statics_(unit) {}

  /// Records the parameters and the body.
  void kernel(const clang::FunctionDecl& function);

 private:
  /// Somewhere to leave for.
  struct Exit {
    ir::Label label;
    int uses = 0;
  };

  /// While a jump is on its way, the number of its label; otherwise 0. It exists only for
  /// statements that a jump enters.
  using Pending = std::optional<lang::Var>;

  /// A sequence that is being lowered, and in which jumps land.
  struct Landing {
    const clang::Stmt* sequence;
    lang::Var pending;
    ir::Label section = 0;
    ir::Label cycle = 0;
  };

  /// The last expression of a ({ }), and where its value goes.
  struct Yield {
    const clang::Expr* expression = nullptr;
    const Place* result = nullptr;
  };

  /// One expansion of a function.
  struct Frame {
    const clang::FunctionDecl& function;
    const Survey& survey;
    Frame* caller = nullptr;
    std::unordered_map<const clang::VarDecl*, Place> variables;
    std::optional<Place> result;
    Yield yield;
    Exit* on_return = nullptr;
    Exit* on_break = nullptr;
    Exit* on_continue = nullptr;
    std::vector<Landing*> landings;
  };

  /// While it lives, what is recorded has the node's location. It also enforces the limits.
  class Visiting {
   public:
    Visiting(Lowering& lowering, clang::SourceLocation where);
    Visiting(const Visiting&) = delete;
    Visiting& operator=(const Visiting&) = delete;
    ~Visiting();

   private:
    Lowering& lowering_;
    ir::Location outer_;
  };

  /// One side of a sum: `first`, or if `second` exists their product.
  struct Addend {
    Expr first;
    Expr second;
  };

  using Statements = llvm::ArrayRef<const clang::Stmt*>;

  // kernel.cpp
  void kernel_parameter(const clang::ParmVarDecl& declared);

  // statements.cpp
  void statement(const clang::Stmt* node, const Pending& pending = {});
  void scope(FunctionRef<void(Exit&)> fill);
  static void leave(Exit& exit);
  void branch(const clang::IfStmt& node, const Pending& pending);
  void loop(const clang::Expr* before, const clang::Stmt* body, const clang::Expr* step,
            const clang::Expr* after, const Pending& pending);
  void return_from(const clang::ReturnStmt& node);

  // jumps.cpp
  void sequence(const clang::Stmt& node, Statements statements, Pending pending);
  void sequence(const clang::Stmt* node, const Pending& pending);
  void sections(Landing& landing, Statements statements);
  void land(const clang::Stmt& label, const clang::Stmt* labelled, const Pending& pending);
  void go_to(const clang::GotoStmt& jump);
  void choose(const clang::SwitchStmt& node, const Pending& pending);
  [[nodiscard]] Pending if_entered(const clang::Stmt* node, const Pending& pending) const;
  static Expr unless_jumping(const Pending& pending, FunctionRef<Expr(Expr)> jumping,
                             FunctionRef<Expr()> running);

  // variables.cpp
  void declare(const clang::DeclStmt& declarations, bool initialises);
  void define(const clang::VarDecl& variable, bool initialises);
  void bind(const clang::ParmVarDecl& parameter, const Place& argument);
  Place storage(const clang::VarDecl& variable, Expr initial = {});
  Place in_memory(clang::QualType type, std::int64_t align, const std::string& name);
  Place temporary(clang::QualType type);
  void initialise(const Place& place, const clang::Expr& initialiser);
  void assign(const Place& place, const clang::Expr& source);

  // objects.cpp
  Place object(const clang::Expr* node);
  Place named(const clang::DeclRefExpr& name);
  Place pointed_at(const clang::Expr* pointer);
  Place subscripted(const clang::ArraySubscriptExpr& node, bool is_accessed);
  Place computed(const clang::Expr& node);
  Expr address(const clang::Expr* node);

  // expressions.cpp
  Expr value(const clang::Expr* node);
  Expr condition(const clang::Expr* node);
  void discard(const clang::Expr* node);
  std::optional<Expr> known_value(const clang::Expr& node);
  Expr converted(const clang::CastExpr& node);
  Expr listed(const clang::InitListExpr& list);
  Expr chosen(const clang::ConditionalOperator& node);

  // operators.cpp
  Expr unary(const clang::UnaryOperator& node);
  Expr stepped(const clang::UnaryOperator& node);
  Expr binary(const clang::BinaryOperator& node);
  Expr updated(const clang::CompoundAssignOperator& node);
  Expr truth(const clang::BinaryOperator& node);
  Addend addend(const clang::BinaryOperator& sum, const clang::Expr* side);
  Expr combine(const clang::BinaryOperator& node, Addend left, Addend right);

  // calls.cpp
  std::optional<Place> call(const clang::CallExpr& node);
  std::optional<Place> expand(const clang::CallExpr& node, const clang::FunctionDecl& callee);
  void refuse_recursion(const clang::FunctionDecl& callee) const;
  Expr builtin(const clang::CallExpr& node, clang::QualType result);
  void print(const clang::CallExpr& node, std::vector<PrintfArgument> done,
             const clang::Expr* chosen = nullptr);

  Unit& unit_;
  Statics statics_;
  Frame* frame_ = nullptr;
  int depth_ = 0;
  std::size_t visits_ = 0;
  /// The innermost scope has allocated private memory.
  bool scope_allocates_ = false;
  /// Some cast lets the kernel write through a pointer to const.
  bool discards_const_ = false;
};

}  // namespace lanefuse::clc
