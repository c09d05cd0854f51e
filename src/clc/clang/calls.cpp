// Calls: the source's own functions are expanded in place, and built-ins recorded.

#include <clang/Basic/Builtins.h>

#include "clc/builtins/builtins.hpp"
#include "clc/clang/lowering.hpp"
#include "clc/printf.hpp"
#include "clc/refusal.hpp"

namespace lanefuse::clc {

namespace {

/// The characters that `pointer` points at, if they are known.
std::optional<std::string> known_string(const clang::Expr* pointer, clang::ASTContext& context) {
  const clang::Expr* bare = pointer->IgnoreParenCasts();
  if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(bare)) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(name->getDecl());
    if (variable == nullptr || variable->getAnyInitializer() == nullptr) return std::nullopt;
    const bool is_fixed = variable->getType().isConstant(context);
    if (is_fixed) bare = variable->getAnyInitializer()->IgnoreParenCasts();
  }
  if (const auto* function = llvm::dyn_cast<clang::PredefinedExpr>(bare))
    bare = function->getFunctionName();
  const auto* literal = llvm::dyn_cast<clang::StringLiteral>(bare);
  if (literal == nullptr) return std::nullopt;
  return literal->getBytes().split('\0').first.str();
}

}  // namespace

bool is_defined(const clang::CallExpr& call) {
  return call.getDirectCallee() != nullptr && call.getDirectCallee()->hasBody();
}

std::optional<Place> Lowering::call(const clang::CallExpr& node) {
  if (is_defined(node)) return expand(node, *node.getDirectCallee()->getDefinition());
  const Expr result = builtin(node, node.getType());
  if (!result.exists()) return std::nullopt;
  return Place::variable(unit_.layout(node.getType()), result);
}

void Lowering::refuse_recursion(const clang::FunctionDecl& callee) const {
  std::string through;
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller) {
    if (&frame->function == &callee) {
      refuse("recursion is not supported: '{}' calls itself{}", callee.getNameAsString(), through);
    }
    if (frame == frame_) through = fmt::format(" through '{}'", frame->function.getNameAsString());
  }
}

std::optional<Place> Lowering::expand(const clang::CallExpr& node,
                                      const clang::FunctionDecl& callee) {
  refuse_recursion(callee);
  if (node.getNumArgs() != callee.getNumParams()) {
    refuse("'{}' takes {} arguments, and is given {}", callee.getNameAsString(),
           callee.getNumParams(), node.getNumArgs());
  }
  Frame frame{callee, unit_.survey(callee), frame_};
  if (!callee.getReturnType()->isVoidType()) frame.result = temporary(callee.getReturnType());

  std::vector<std::variant<Expr, Place>> arguments;
  for (const clang::ParmVarDecl* parameter : callee.parameters()) {
    const clang::Expr* given = node.getArg(arguments.size());
    const clang::QualType type = parameter->getType();
    if (!is_aggregate(type)) {
      arguments.emplace_back(convert(unit_.value_type(type), value(given)));
    } else if (const Place source = object(given);
               source.pointer().type().space == ir::Space::Constant) {
      arguments.emplace_back(source);
    } else {
      const Place copy = in_memory(type, unit_.alignment(type), parameter->getNameAsString());
      copy.copy_from(source);
      arguments.emplace_back(copy);
    }
  }

  const llvm::SaveAndRestore current(frame_, &frame);
  scope([&](Exit& returned) {
    frame.on_return = &returned;
    for (const auto& [parameter, argument] : llvm::zip(callee.parameters(), arguments)) {
      if (const Expr* scalar = std::get_if<Expr>(&argument)) {
        frame.variables.emplace(parameter, storage(*parameter, *scalar));
      } else {
        bind(*parameter, std::get<Place>(argument));
      }
    }
    sequence(callee.getBody(), {});
  });
  return frame.result;
}

Expr Lowering::builtin(const clang::CallExpr& node, clang::QualType result) {
  const clang::FunctionDecl* callee = node.getDirectCallee();
  if (callee == nullptr) refuse("pointers to functions are not part of OpenCL C 1.2");
  const std::string name = callee->getNameAsString();
  if (name == "printf") {
    print(node, {});
    return lang::constant(int32, 0);
  }
  if (callee->getBuiltinID() == clang::Builtin::BI__builtin_expect) return value(node.getArg(0));

  Call call;
  for (const clang::Expr* argument : node.arguments()) {
    const clang::QualType type = argument->getType();
    if (is_aggregate(type)) break;
    if (callee->getBuiltinID() == 0) call.arguments.push_back(value(argument));
    if (type->isPointerType() && !type->getPointeeType()->isIncompleteType()) {
      call.pointee = unit_.value_type(type->getPointeeType());
    }
  }
  // One that the source declares for itself may have any signature.
  const Builtin* function = callee->isImplicit() ? find_builtin(name) : nullptr;
  if (function == nullptr) {
    if (const std::optional<Expr> known = known_value(node)) return *known;
    refuse("'{}' is neither defined here nor a built-in function of OpenCL C 1.2", name);
  }
  if (!result->isVoidType()) call.result = unit_.value_type(result);
  if (node.getNumArgs() == 1) {
    if (const auto known = node.getArg(0)->getIntegerConstantExpr(unit_.context())) {
      call.only_constant = known->getExtValue();
    }
  }
  return (*function)(call);
}

/// Evaluates the arguments after those `done`. A choice between strings makes a print for each.
void Lowering::print(const clang::CallExpr& node, std::vector<PrintfArgument> done,
                     const clang::Expr* chosen) {
  while (done.size() < node.getNumArgs()) {
    const clang::Expr* argument =
        chosen != nullptr ? std::exchange(chosen, nullptr) : node.getArg(done.size());
    const auto* choice = llvm::dyn_cast<clang::ConditionalOperator>(argument->IgnoreParenCasts());
    if (choice != nullptr && argument->getType()->isPointerType()) {
      const Visiting visiting(*this, choice->getExprLoc());
      return lang::if_(
          condition(choice->getCond()), [&] { print(node, done, choice->getTrueExpr()); },
          [&] { print(node, done, choice->getFalseExpr()); });
    }
    if (is_aggregate(argument->getType())) refuse("printf cannot write a struct");
    if (std::optional<std::string> string = known_string(argument, unit_.context())) {
      done.emplace_back(std::move(*string));
    } else {
      // A float prints the same without its promotion, which a device may lack the type for.
      const auto* promotion = llvm::dyn_cast<clang::ImplicitCastExpr>(argument);
      const bool is_promoted =
          promotion != nullptr && promotion->getCastKind() == clang::CK_FloatingCast;
      done.emplace_back(value(is_promoted ? promotion->getSubExpr() : argument));
    }
  }
  const auto* format = done.empty() ? nullptr : std::get_if<std::string>(&done.front());
  if (format == nullptr) refuse("printf's format must be known at compile time");
  emit_printf(*format, std::span(done).subspan(1));
}

}  // namespace lanefuse::clc
