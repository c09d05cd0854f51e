#include "clc/clang/unit.hpp"

#include <bit>

#include <clang/Basic/SourceManager.h>

#include "clc/refusal.hpp"
#include "clc/values.hpp"
#include "support/bit_types.hpp"
#include "support/lasting_name.hpp"

namespace lanefuse::clc {

ir::Space space_of(clang::QualType object) {
  switch (object.getAddressSpace()) {
    case clang::LangAS::opencl_global: return ir::Space::Global;
    case clang::LangAS::opencl_local: return ir::Space::Local;
    case clang::LangAS::opencl_constant: return ir::Space::Constant;
    default: return ir::Space::Private;
  }
}

ir::Location Unit::locate(clang::SourceLocation where) {
  const clang::SourceManager& sources = context_.getSourceManager();
  const clang::PresumedLoc place = sources.getPresumedLoc(sources.getFileLoc(where));
  if (place.isInvalid()) return lang::builder().location();
  const char*& name = file_names_[place.getFilename()];
  if (name == nullptr) name = lasting_name(place.getFilename());
  return {name, place.getLine(), place.getColumn()};
}

const Layout& Unit::layout(clang::QualType type) {
  const clang::Type* key = type.getCanonicalType().getTypePtr();
  if (const auto known = layouts_.find(key); known != layouts_.end()) return known->second;
  Layout made = lay_out(type);
  made.bytes = context_.getTypeSizeInChars(key).getQuantity();
  return layouts_.emplace(key, std::move(made)).first->second;
}

Layout Unit::lay_out(clang::QualType type) {
  if (type->isIncompleteArrayType()) return {.kind = Layout::Kind::Array};
  if (type->isIncompleteType()) {
    refuse("the type '{}' is incomplete", type.getUnqualifiedType().getAsString());
  }
  if (const clang::ArrayType* array = context_.getAsArrayType(type)) {
    return {.kind = Layout::Kind::Array, .element = &layout(array->getElementType())};
  }
  if (type->isUnionType()) return lay_out_union(type);
  if (const clang::RecordDecl* record = type->getAsRecordDecl()) {
    Layout made{.kind = Layout::Kind::Record};
    for (const clang::FieldDecl* field : record->fields()) {
      made.fields.push_back({offset(*field), &layout(field->getType())});
    }
    return made;
  }
  if (const auto* vector = type->getAs<clang::VectorType>()) {
    const auto lanes = static_cast<int>(vector->getNumElements());
    if (!llvm::is_contained({2, 3, 4, 8, 16}, lanes)) {
      refuse("a vector has 2, 3, 4, 8 or 16 lanes, not {}", lanes);
    }
    return {.type = scalar_type(vector->getElementType()).with_lanes(lanes)};
  }
  return {.type = scalar_type(type)};
}

Layout Unit::lay_out_union(clang::QualType type) {
  const std::int64_t word_bytes = std::min<std::int64_t>(alignment(type.getCanonicalType()), 8);
  return {.kind = Layout::Kind::Array,
          .element = &layout(context_.getIntTypeForBitwidth(8 * word_bytes, 0))};
}

ir::Type Unit::scalar_type(clang::QualType type) {
  if (type->isPointerType()) return ir::Type::pointer(space_of(type->getPointeeType()));
  if (type->isBooleanType()) return bool_;
  if (type->isEventT()) return size_type();
  const std::string name = type.getUnqualifiedType().getAsString();
  if (type->isImageType() || type->isSamplerT()) {
    refuse("images and samplers are not supported, and this has the type '{}'; use a buffer", name);
  }
  const auto bytes = static_cast<int>(context_.getTypeSizeInChars(type).getQuantity());
  if (type->isRealFloatingType() && bytes <= 8)
    return bytes == 2 ? float16 : bytes == 4 ? float32 : float64;
  if (!type->isIntegerType() || type->isBitIntType() || bytes > 8) {
    refuse("the type '{}' is not part of OpenCL C 1.2", name);
  }
  const DType bits = unsigned_of_size(bytes);
  return type->isSignedIntegerOrEnumerationType() ? signed_like(bits) : bits;
}

std::int64_t Unit::alignment(clang::QualType type) const {
  return context_.getTypeAlignInChars(type).getQuantity();
}

std::int64_t Unit::alignment(const clang::VarDecl& variable) const {
  const std::int64_t asked = context_.getDeclAlign(&variable).getQuantity();
  if (!variable.getType()->isConstantArrayType()) return asked;
  // Drivers align arrays generously, and kernels that read them as vectors count on it.
  constexpr std::uint64_t cache_line = 64;
  const std::uint64_t bytes = context_.getTypeSizeInChars(variable.getType()).getQuantity();
  return std::max<std::int64_t>(asked, std::bit_floor(std::min(bytes, cache_line)));
}

std::int64_t Unit::offset(const clang::FieldDecl& field) const {
  return static_cast<std::int64_t>(context_.getFieldOffset(&field) / 8);
}

std::int64_t Unit::stride(clang::QualType pointer) {
  const clang::QualType pointee = pointer->getPointeeType();
  return pointee->isVoidType() ? 1 : layout(pointee).bytes;
}

const Survey& Unit::survey(const clang::FunctionDecl& function) {
  return surveys_.try_emplace(&function, *this, function).first->second;
}

}  // namespace lanefuse::clc
