#include "clc/place.hpp"

#include <algorithm>

#include "clc/refusal.hpp"
#include "ir/verify.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;

namespace {

/// Longer arrays are copied by a loop.
constexpr std::int64_t max_unrolled_elements = 16;

std::int64_t alignment_at(std::int64_t align, std::int64_t offset) {
  return offset == 0 ? align : std::min(align, offset & -offset);
}

using Visit = FunctionRef<void(const Place&, const Place&)>;

/// Visits each scalar or vector of `to`, with the one at the same offset in `from`.
void for_each_value(const Place& to, const Place& from, Visit visit) {
  const Layout& layout = to.layout();
  if (layout.is_value()) return visit(to, from);
  check_kernel_size();
  const auto visit_part = [&](const Layout& part, std::int64_t offset) {
    for_each_value(to.part(part, offset), from.part(part, offset), visit);
  };
  for (const Layout::Field& field : layout.fields) visit_part(*field.layout, field.offset);
  if (layout.kind != Layout::Kind::Array || layout.bytes == 0) return;
  const Layout& element = *layout.element;
  const std::int64_t count = layout.bytes / element.bytes;
  if (count <= max_unrolled_elements && element.is_value()) {
    for (std::int64_t k = 0; k < count; ++k) visit_part(element, k * element.bytes);
    return;
  }
  for_(0, constant(difference_type(), count), 1,
       [&](Expr k) { for_each_value(to.element(element, k), from.element(element, k), visit); });
}

}  // namespace

Place::Place(const Layout& layout, Expr pointer, std::int64_t align, bool is_volatile)
    : layout_(&layout),
      pointer_(pointer),
      align_(std::min<std::int64_t>(align, ir::max_alignment)),
      is_volatile_(is_volatile) {}

Place Place::variable(const Layout& layout, Expr initial) { return {layout, Var(initial)}; }

Place Place::scoped(const Layout& layout, std::int64_t align, std::string name) {
  const Expr pointer = builder().emit(Op::Alloc, ir::Type::pointer(ir::Space::Private), {},
                                      {.imm = static_cast<std::uint64_t>(layout.bytes),
                                       .align = static_cast<std::uint32_t>(align),
                                       .flags = ir::Scoped,
                                       .text = std::move(name)});
  return {layout, pointer, align};
}

Place Place::part(const Layout& layout, std::int64_t offset, bool is_volatile) const {
  return {layout, offset_by(pointer_, offset), alignment_at(align_, offset),
          is_volatile_ || is_volatile};
}

Place Place::element(const Layout& layout, Expr index, bool is_volatile,
                     std::uint32_t extent) const {
  const Expr pointer =
      builder().emit(Op::PtrAdd, pointer_.type(), {pointer_.value(), index.value()},
                     {.imm = static_cast<std::uint64_t>(layout.bytes), .extent = extent});
  return {layout, pointer, alignment_at(align_, layout.bytes), is_volatile_ || is_volatile};
}

Place Place::lanes(const std::vector<int>& chosen) const {
  Place place = *this;
  place.lanes_ = chosen;
  if (!lanes_.empty()) {
    const int missing = layout_->type.lanes;
    for (int& lane : place.lanes_) lane = lane < std::ssize(lanes_) ? lanes_[lane] : missing;
  }
  return place;
}

Place Place::lane(Expr index) const {
  Place place = *this;
  index = cast(int32, index);
  if (!lanes_.empty()) {
    Expr chosen = constant(int32, lanes_[0]);
    for (int k = 1; k < std::ssize(lanes_); ++k) chosen = select(index == k, lanes_[k], chosen);
    index = chosen;
  }
  place.lanes_ = {0};
  if (variable_) {
    place.lane_ = index;
  } else {
    const DType element = layout_->type.element;
    place.pointer_ = advance(pointer_, index, element);
    place.align_ = alignment_at(align_, itemsize(element));
  }
  return place;
}

bool Place::lanes_form_a_run() const {
  return lanes_.back() < layout_->type.lanes &&
         std::ranges::adjacent_find(
             lanes_, [](int a, int b) { return b != a + 1; }) == lanes_.end();
}

Expr Place::lane_pointer(int lane) const {
  return offset_by(pointer_, lane * itemsize(layout_->type.element));
}

ir::Attributes Place::access(int first_lane) const {
  const std::int64_t align = alignment_at(align_, first_lane * itemsize(layout_->type.element));
  return {.align = static_cast<std::uint32_t>(align),
          .flags = static_cast<std::uint8_t>(is_volatile_ ? ir::Volatile : 0)};
}

Expr Place::load() const {
  const ir::Type type = layout_->type;
  const auto from_memory = [&](int first, int count) -> Expr {
    return builder().emit(Op::Load, type.with_lanes(count), {lane_pointer(first).value()},
                          access(first));
  };
  if (is_in_memory() && !lanes_.empty() && lanes_form_a_run()) {
    return from_memory(lanes_[0], static_cast<int>(lanes_.size()));
  }
  if (is_in_memory() && !lanes_.empty()) {
    // The other lanes may belong to other items.
    Exprs chosen;
    for (const int lane : lanes_) {
      chosen.push_back(lane < type.lanes ? from_memory(lane, 1) : undefined(type.scalar()));
    }
    return pack(chosen);
  }
  const Expr whole = variable_ ? variable_->get() : from_memory(0, type.lanes);
  if (lane_.exists())
    return builder().emit(Op::Extract, type.scalar(), {whole.value(), lane_.value()});
  return lanes_.empty() ? whole : pick(whole, lanes_);
}

void Place::store(Expr value) const {
  if (lane_.exists()) {
    return variable_->set(Expr(builder().emit(
        Op::Insert, layout_->type, {variable_->get().value(), lane_.value(), value.value()})));
  }
  if (variable_) {
    return variable_->set(lanes_.empty() ? value : replace(variable_->get(), lanes_, value));
  }
  const auto to_memory = [&](int first, Expr part) {
    builder().emit_effect(Op::Store, {lane_pointer(first).value(), part.value()}, access(first));
  };
  if (lanes_.empty()) return to_memory(0, value);
  if (lanes_form_a_run()) return to_memory(lanes_[0], value);
  for (int k = 0; k < std::ssize(lanes_); ++k) {
    if (lanes_[k] < layout_->type.lanes) to_memory(lanes_[k], extract(value, k));
  }
}

void Place::copy_from(const Place& source) const {
  for_each_value(*this, source, [](const Place& to, const Place& from) { to.store(from.load()); });
}

void Place::zero() const {
  for_each_value(*this, *this,
                 [](const Place& to, const Place&) { to.store(from_bits(to.layout().type, 0)); });
}

}  // namespace lanefuse::clc
