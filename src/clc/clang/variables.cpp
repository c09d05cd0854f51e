// Where variables live, and how they get their first values.

#include "clc/clang/initialiser.hpp"
#include "clc/clang/lowering.hpp"

namespace lanefuse::clc {

namespace {

/// A larger object that starts with constants is copied from a table instead of built by stores.
constexpr std::int64_t max_stored_constant_bytes = 256;

}  // namespace

Place Lowering::in_memory(clang::QualType type, std::int64_t align, const std::string& name) {
  const Layout& layout = unit_.layout(type);
  check_allocation(layout, align, name);
  scope_allocates_ = true;
  return Place::scoped(layout, align, name);
}

Place Lowering::temporary(clang::QualType type) {
  if (is_aggregate(type)) return in_memory(type, unit_.alignment(type), "a temporary");
  return Place::variable(unit_.layout(type), undefined(unit_.value_type(type)));
}

Place Lowering::storage(const clang::VarDecl& variable, Expr initial) {
  const Layout& layout = unit_.layout(variable.getType());
  if (layout.is_value() && frame_->survey.use(variable) != Survey::Use::AddressTaken) {
    return Place::variable(
        layout, initial.exists() ? initial : undefined(layout.type, variable.getNameAsString()));
  }
  const std::int64_t align = unit_.alignment(variable);
  Place place = in_memory(variable.getType(), align, variable.getNameAsString());
  if (initial.exists()) place.store(initial);
  return place;
}

void Lowering::declare(const clang::DeclStmt& declarations, bool initialises) {
  for (const clang::Decl* declaration : declarations.decls()) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    if (variable == nullptr || variable->hasGlobalStorage()) continue;
    const Visiting visiting(*this, variable->getLocation());
    if (space_of(variable->getType()) == ir::Space::Private) {
      define(*variable, initialises);
    } else {
      statics_.variable(*variable);
    }
  }
}

/// A variable that jumps pass is defined twice: early without its value, and then with it.
void Lowering::define(const clang::VarDecl& variable, bool initialises) {
  const clang::Expr* initialiser = variable.getInit();
  const bool is_table = initialiser != nullptr && is_aggregate(variable.getType()) &&
                        frame_->survey.use(variable) == Survey::Use::Read;
  if (is_table) {
    if (const std::optional<Place> table =
            statics_.constant(*initialiser, variable.getNameAsString())) {
      frame_->variables.emplace(&variable, *table);
      return;
    }
  }
  auto known = frame_->variables.find(&variable);
  if (known == frame_->variables.end())
    known = frame_->variables.emplace(&variable, storage(variable)).first;
  const Place& place = known->second;
  if (initialises && initialiser != nullptr) initialise(place, *initialiser);
}

/// `argument` is a struct in constant memory, or in private memory that nothing else will use.
void Lowering::bind(const clang::ParmVarDecl& parameter, const Place& argument) {
  const bool needs_copy = argument.pointer().type().space == ir::Space::Constant &&
                          frame_->survey.use(parameter) != Survey::Use::Read;
  const Place place = needs_copy ? storage(parameter) : argument;
  if (needs_copy) place.copy_from(argument);
  frame_->variables.emplace(&parameter, place);
}

void Lowering::initialise(const Place& place, const clang::Expr& initialiser) {
  if (place.layout().is_value()) return assign(place, initialiser);
  const Initialiser flat(unit_, initialiser);
  if (place.layout().bytes > max_stored_constant_bytes && flat.pieces.size() > 1) {
    if (const std::optional<Place> table = statics_.constant(initialiser, "an initialiser")) {
      return place.copy_from(*table);
    }
  }
  if (flat.has_gaps) place.zero();
  for (const auto& [offset, piece] : flat.pieces) {
    assign(place.part(unit_.layout(piece->getType()), offset), *piece);
  }
}

void Lowering::assign(const Place& place, const clang::Expr& source) {
  place.layout().is_value() ? place.store(value(&source)) : place.copy_from(object(&source));
}

}  // namespace lanefuse::clc
