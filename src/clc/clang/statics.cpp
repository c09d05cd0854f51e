#include "clc/clang/statics.hpp"

#include <algorithm>
#include <iterator>

#include "clc/clang/initialiser.hpp"
#include "clc/limits.hpp"
#include "clc/refusal.hpp"
#include "ir/verify.hpp"

namespace lanefuse::clc {

void check_allocation(const Layout& layout, std::int64_t align, std::string_view name) {
  if (layout.bytes > max_object_bytes) {
    refuse("'{}' takes {} bytes, and the limit is {} MiB", name, layout.bytes,
           max_object_bytes >> 20);
  }
  if (align > ir::max_alignment) {
    refuse("'{}' is aligned to {} bytes, and the limit is {}", name, align, ir::max_alignment);
  }
}

const Statics::Object& Statics::allocate(const void* key, ir::Space space, clang::QualType type,
                                         std::int64_t align, std::string name) {
  const Layout& layout = unit_.layout(type);
  check_allocation(layout, align, name);
  const ir::Value pointer = lang::builder().function().new_value(ir::Type::pointer(space));
  allocations_.push_back({.op = ir::Op::Alloc,
                          .results = {pointer},
                          .attributes = {.imm = static_cast<std::uint64_t>(layout.bytes),
                                         .align = static_cast<std::uint32_t>(align),
                                         .text = std::move(name)},
                          .location = lang::builder().location()});
  const Place place(layout, pointer, align, type.isVolatileQualified());
  return objects_.emplace(key, Object{place, allocations_.size() - 1}).first->second;
}

Place Statics::variable(const clang::VarDecl& declared) {
  const void* key = declared.getCanonicalDecl();
  if (const auto known = objects_.find(key); known != objects_.end()) return known->second.place;
  const std::string name = declared.getNameAsString();
  const ir::Space space = space_of(declared.getType());
  const clang::VarDecl* defined = &declared;
  const clang::Expr* initialiser = declared.getAnyInitializer(defined);
  if (space != ir::Space::Local && initialiser == nullptr) {
    refuse("'{}' is declared, but never given a value", name);
  }
  const Object& object = allocate(key, space == ir::Space::Local ? space : ir::Space::Constant,
                                  defined->getType(), unit_.alignment(*defined), name);
  allocations_[object.allocation].location = unit_.locate(defined->getLocation());
  if (initialiser != nullptr && !fill(object, *initialiser)) {
    refuse_at(unit_.locate(defined->getLocation()),
              "the value of '{}' cannot be worked out at compile time", name);
  }
  return object.place;
}

std::optional<Place> Statics::constant(const clang::Expr& initialiser, const std::string& name) {
  if (const auto known = objects_.find(&initialiser); known != objects_.end())
    return known->second.place;
  if (!initialiser.isConstantInitializer(unit_.context(), false)) return std::nullopt;
  const clang::QualType type = initialiser.getType();
  const Object& object =
      allocate(&initialiser, ir::Space::Constant, type, unit_.alignment(type), name);
  if (fill(object, initialiser)) return object.place;
  objects_.erase(&initialiser);
  return std::nullopt;
}

bool Statics::fill(const Object& object, const clang::Expr& initialiser) {
  std::vector<std::uint8_t> data(object.place.layout().bytes);
  const auto write_piece = [&](const Initialiser::Piece& piece) {
    const Layout& layout = unit_.layout(piece.value->getType());
    if (piece.offset + layout.bytes > std::ssize(data)) return false;
    const Bytes room = Bytes(data).subspan(piece.offset, layout.bytes);
    const auto* string = llvm::dyn_cast<clang::StringLiteral>(piece.value->IgnoreParenImpCasts());
    if (string != nullptr && !layout.is_value()) {
      std::ranges::copy(string->getBytes().take_front(room.size()), room.begin());
      return true;
    }
    clang::Expr::EvalResult result;
    return layout.is_value() && piece.value->EvaluateAsRValue(result, unit_.context()) &&
           write(room, result.Val, layout.type);
  };
  const bool is_known = std::ranges::all_of(Initialiser(unit_, initialiser).pieces, write_piece);
  allocations_[object.allocation].attributes.data = std::move(data);
  return is_known;
}

bool Statics::write(Bytes to, const clang::APValue& value, ir::Type type) {
  if (value.isVector()) {
    const std::size_t size = itemsize(type.element);
    for (int k = 0; k < type.lanes; ++k) {
      if (!write(to.subspan(k * size, size), value.getVectorElt(k), type.scalar())) return false;
    }
    return true;
  }
  std::optional<std::uint64_t> bits;
  if (value.isInt()) bits = value.getInt().getZExtValue();
  if (value.isFloat()) bits = value.getFloat().bitcastToAPInt().getZExtValue();
  if (value.isLValue() && type.space == ir::Space::Constant) bits = code_for(value);
  if (value.isLValue() && value.isNullPointer()) bits = 0;
  for (std::size_t k = 0; bits && k < to.size(); ++k) to[k] = *bits >> 8 * k;
  return bits.has_value();
}

std::optional<std::uint64_t> Statics::code_for(const clang::APValue& pointer) {
  const clang::APValue::LValueBase base = pointer.getLValueBase();
  std::optional<Place> target;
  if (const auto* named =
          llvm::dyn_cast_if_present<clang::VarDecl>(base.dyn_cast<const clang::ValueDecl*>())) {
    target = variable(*named);
  } else if (const auto* unnamed = base.dyn_cast<const clang::Expr*>()) {
    target = constant(*unnamed, "a literal");
  }
  if (!target) return std::nullopt;
  auto known = std::ranges::find(targets_, target->pointer().value(), &Target::start);
  if (known == targets_.end()) {
    known = targets_.insert(known, {target->pointer().value(), next_code_});
    next_code_ += target->layout().bytes + 1;
  }
  return known->first_code + pointer.getLValueOffset().getQuantity();
}

void Statics::decode_pointers(ir::Region& region) {
  ir::Builder& builder = lang::builder();
  const ir::Type pointer = ir::Type::pointer(ir::Space::Constant);
  region = builder.region(region.arguments, [&] {
    for (ir::Instruction& instruction : region.body) {
      for (ir::Region& nested : instruction.regions) decode_pointers(nested);
      if (instruction.op == ir::Op::Load && instruction.result().type == pointer &&
          instruction.operands[0].type == pointer) {
        builder.set_location(instruction.location);
        const Expr code =
            builder.emit(ir::Op::Load, size_type(), instruction.operands, instruction.attributes);
        Expr decoded = lang::from_bits(pointer, 0);
        for (const Target& target : targets_) {
          const Expr within = advance(target.start, code - target.first_code, uint8);
          decoded = select(code >= target.first_code, within, decoded);
        }
        instruction = {ir::Op::PtrAdd,
                       instruction.results,
                       {decoded.value(), lang::constant(int32, 0).value()},
                       {.imm = 1}};
      }
      builder.append(std::move(instruction));
    }
  });
}

void Statics::install(ir::Region& body) {
  if (!targets_.empty()) decode_pointers(body);
  body.body.insert(body.body.begin(), std::make_move_iterator(allocations_.begin()),
                   std::make_move_iterator(allocations_.end()));
}

}  // namespace lanefuse::clc
