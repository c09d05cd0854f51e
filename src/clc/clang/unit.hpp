#pragma once

// What the kernels of one source share: its types, its locations and facts about its functions.

#include <map>

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include "clc/clang/survey.hpp"
#include "clc/layout.hpp"
#include "ir/function.hpp"

namespace lanefuse::clc {

class Unit {
 public:
  explicit Unit(clang::ASTContext& context) : context_(context) {}

  [[nodiscard]] clang::ASTContext& context() const { return context_; }

  /// Within a macro, where it was used.
  ir::Location locate(clang::SourceLocation where);

  /// Refuses a type that the IR cannot hold.
  const Layout& layout(clang::QualType type);
  /// Of a scalar, a vector or a pointer.
  ir::Type value_type(clang::QualType type) { return layout(type).type; }
  [[nodiscard]] std::int64_t alignment(clang::QualType type) const;
  /// What a variable is given, which may be more than it asks for.
  [[nodiscard]] std::int64_t alignment(const clang::VarDecl& variable) const;
  [[nodiscard]] std::int64_t offset(const clang::FieldDecl& field) const;
  /// What a step of `pointer` moves by, in bytes.
  std::int64_t stride(clang::QualType pointer);

  const Survey& survey(const clang::FunctionDecl& function);

 private:
  Layout lay_out(clang::QualType type);
  Layout lay_out_union(clang::QualType type);
  ir::Type scalar_type(clang::QualType type);

  clang::ASTContext& context_;
  std::map<const clang::Type*, Layout> layouts_;
  std::map<const char*, const char*> file_names_;
  std::map<const clang::FunctionDecl*, Survey> surveys_;
};

ir::Space space_of(clang::QualType object);

inline bool is_aggregate(clang::QualType type) {
  return type->isRecordType() || type->isArrayType();
}

}  // namespace lanefuse::clc
