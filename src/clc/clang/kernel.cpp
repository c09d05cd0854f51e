// A kernel's signature, and the limits on the whole of it.

#include <clang/AST/Attr.h>

#include "clc/clang/lowering.hpp"
#include "clc/limits.hpp"
#include "clc/refusal.hpp"
#include "ir/verify.hpp"

namespace lanefuse::clc {

namespace {

void check_nesting(const ir::Region& region, int depth) {
  for (const ir::Instruction& instruction : region.body) {
    if (depth == ir::max_nesting && !instruction.regions.empty()) {
      refuse_at(instruction.location,
                "branches, loops and calls nest more than {} deep, which is the limit",
                ir::max_nesting);
    }
    for (const ir::Region& nested : instruction.regions) check_nesting(nested, depth + 1);
  }
}

}  // namespace

Lowering::Visiting::Visiting(Lowering& lowering, clang::SourceLocation where)
    : lowering_(lowering), outer_(lang::builder().location()) {
  ir::Builder& builder = lang::builder();
  builder.set_location(lowering.unit_.locate(where));
  if (++lowering.depth_ > max_depth) refuse_depth(builder.location());
  check_kernel_size(++lowering.visits_);
}

Lowering::Visiting::~Visiting() {
  --lowering_.depth_;
  lang::builder().set_location(outer_);
}

void Lowering::kernel_parameter(const clang::ParmVarDecl& declared) {
  using Kind = ir::Parameter::Kind;
  const Visiting visiting(*this, declared.getLocation());
  const clang::QualType type = declared.getType();
  const Layout& layout = unit_.layout(type);
  ir::Parameter parameter{.name = declared.getNameAsString()};
  if (!layout.is_value()) {
    const std::int64_t align = unit_.alignment(type);
    check_allocation(layout, align, parameter.name);
    parameter.kind = Kind::Bytes;
    parameter.bytes = layout.bytes;
    const Expr block = lang::parameter(ir::Type::pointer(ir::Space::Constant), parameter);
    return bind(declared, Place(layout, block, std::min<std::int64_t>(align, 8)));
  }
  if (type->isPointerType()) {
    parameter.kind = layout.type.space == ir::Space::Local ? Kind::Local : Kind::Buffer;
    parameter.read_only =
        type->getPointeeType().isConstQualified() && parameter.kind == Kind::Buffer;
    parameter.no_alias = type.isRestrictQualified();
    const clang::QualType element = unit_.context().getBaseElementType(type->getPointeeType());
    if (element->isIncompleteType()) {
      parameter.bytes = 1;
    } else if (is_aggregate(element) || element->isPointerType()) {
      parameter.bytes = std::clamp<std::int64_t>(unit_.layout(element).bytes, 1, UINT32_MAX);
    } else {
      parameter.pointee = unit_.value_type(element);
    }
  }
  frame_->variables.emplace(&declared, storage(declared, lang::parameter(layout.type, parameter)));
}

void Lowering::kernel(const clang::FunctionDecl& function) {
  ir::Builder& builder = lang::builder();
  ir::Function& made = builder.function();
  made.address_bits = static_cast<int>(unit_.context().getTypeSize(unit_.context().getSizeType()));
  builder.set_location(unit_.locate(function.getLocation()));
  if (const auto* group = function.getAttr<clang::ReqdWorkGroupSizeAttr>()) {
    const std::array extents = {group->getXDim(), group->getYDim(), group->getZDim()};
    if (std::ranges::max(extents) > 65536)
      refuse("no device has groups as large as '{}' requires", made.name);
    std::ranges::copy(extents, made.group_size.begin());
  }

  Frame frame{function, unit_.survey(function)};
  const llvm::SaveAndRestore current(frame_, &frame);
  for (const clang::ParmVarDecl* parameter : function.parameters()) kernel_parameter(*parameter);
  sequence(function.getBody(), {});
  builder.set_location(unit_.locate(function.getBody()->getEndLoc()));
  builder.emit_effect(ir::Op::Return, {});

  ir::Region body = std::move(builder.current());
  statics_.install(body);
  builder.current() = std::move(body);
  for (ir::Parameter& parameter : made.parameters) {
    parameter.read_only = (parameter.read_only && !discards_const_) ||
                          (parameter.kind == ir::Parameter::Kind::Buffer &&
                           parameter.value.type.space == ir::Space::Constant);
  }
}

ir::Function lower_kernel(Unit& unit, const clang::FunctionDecl& kernel) {
  ir::Function function = lang::record(kernel.getNameAsString(), [&] {
    Lowering(unit).kernel(kernel);
    return std::vector<ir::Value>{};
  });
  check_nesting(function.body, 0);
  ir::verify(function);
  return function;
}

}  // namespace lanefuse::clc
