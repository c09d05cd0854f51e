#include "clc/clang/initialiser.hpp"

namespace lanefuse::clc {

void Initialiser::add(Unit& unit, const clang::Expr* part, std::int64_t offset) {
  using llvm::dyn_cast;
  if (part == nullptr || llvm::isa<clang::ImplicitValueInitExpr, clang::NoInitExpr>(part)) {
    has_gaps = true;
    return;
  }
  if (is_aggregate(part->getType())) {
    const clang::Expr* bare = part->IgnoreParenImpCasts();
    if (const auto* list = dyn_cast<clang::InitListExpr>(bare))
      return add_list(unit, *list, offset);
    if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(bare)) {
      return add(unit, literal->getInitializer(), offset);
    }
    if (const auto* update = dyn_cast<clang::DesignatedInitUpdateExpr>(bare)) {
      add(unit, update->getBase(), offset);
      return add(unit, update->getUpdater(), offset);
    }
  }
  pieces.push_back({offset, part});
}

void Initialiser::add_list(Unit& unit, const clang::InitListExpr& list, std::int64_t offset) {
  if (list.isStringLiteralInit() || list.isTransparent()) return add(unit, list.getInit(0), offset);
  const auto given = [&](unsigned k) { return k < list.getNumInits() ? list.getInit(k) : nullptr; };
  const Layout& layout = unit.layout(list.getType());
  if (list.getType()->isUnionType()) {
    has_gaps = true;
    add(unit, given(0), offset);
  } else if (layout.kind == Layout::Kind::Record) {
    for (unsigned k = 0; k < layout.fields.size(); ++k) {
      add(unit, given(k), offset + layout.fields[k].offset);
    }
  } else {
    const std::int64_t stride = layout.element->bytes;
    has_gaps |= list.getNumInits() * stride < layout.bytes;
    for (unsigned k = 0; k < list.getNumInits() && k * stride < layout.bytes; ++k) {
      add(unit, given(k), offset + k * stride);
    }
  }
}

}  // namespace lanefuse::clc
