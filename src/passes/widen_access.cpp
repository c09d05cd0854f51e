#include "passes/widen_access.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "passes/rebuild.hpp"
#include "passes/swizzles.hpp"
#include "support/integers.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Op;

namespace {

/// A store with wider gaps than this costs more in masked pieces than lane by lane.
constexpr int max_store_stride = 4;

/// The elements from the lowest that a strided access touches to the highest, covered by vectors.
/// The last vector overlaps the one before rather than reach beyond.
struct Run {
  int width;
  /// In elements, like everything here.
  int stride;
  /// The elements that each item touches.
  int fields;

  [[nodiscard]] int length() const { return (width - 1) * std::abs(stride) + fields; }
  [[nodiscard]] int lowest() const { return std::min(0, (width - 1) * stride); }
  [[nodiscard]] int chunks() const { return ceil_div(length(), width); }
  [[nodiscard]] int start(int chunk) const { return std::min(chunk * width, length() - width); }
  [[nodiscard]] bool has_gaps() const { return std::abs(stride) != fields; }
  [[nodiscard]] bool is_records() const {
    return stride == fields && std::has_single_bit<unsigned>(fields);
  }

  /// For each lane, where its `field` is in the chunks laid end to end.
  [[nodiscard]] std::vector<int> places(int field) const {
    std::vector<int> places(width);
    for (int lane = 0; lane < width; ++lane) {
      const int at = lane * stride + field - lowest();
      places[lane] = at / width * width + at - start(at / width);
    }
    return places;
  }

  /// For each element of a chunk, its field times the width plus its lane; -1 in a gap.
  [[nodiscard]] std::vector<int> owners(int chunk) const {
    std::vector<int> owners(width);
    for (int k = 0; k < width; ++k) {
      const int record = (start(chunk) + k) / std::abs(stride);
      const int field = (start(chunk) + k) % std::abs(stride);
      owners[k] = field < fields ? field * width + (stride > 0 ? record : width - 1 - record) : -1;
    }
    return owners;
  }
};

/// Each way of access gives one vector for each field if it loads, and nothing if it stores.
class Access {
 public:
  Access(const ir::Instruction& access, Mask mask, const WideValues& values)
      : access_(access),
        values_(values),
        width_(values.width()),
        stores_(access.op == Op::Store),
        pointer_(access.operands[0]),
        type_((stores_ ? access.operands[1] : access.result()).type),
        bytes_(type_.scalar().bytes(builder().function().address_bits)),
        has_own_mask_(access.operands.size() == (stores_ ? 3U : 2U)),
        mask_(has_own_mask_ ? both(mask, values.vector(access.operands.back())) : mask) {
    if (stores_) stored_ = values.components(access.operands[1]);
  }

  Exprs emit() {
    const Shape& shape = values_.shape(pointer_);
    if (stores_ && shape.is_uniform() && !has_own_mask_) return store_last_lane();
    if (!is_near(shape.stride)) return far();
    if (!shape.guarded) return near();
    const std::vector<ir::Type> results(stores_ ? 0 : type_.lanes, type_.with_lanes(width_));
    const std::vector<ir::Value> loaded = builder().if_(
        values_.guard(pointer_).value(), results, [&](ir::Label) { return values_of(near()); },
        [&](ir::Label) { return values_of(scattered()); });
    return {loaded.begin(), loaded.end()};
  }

 private:
  [[nodiscard]] bool is_near(std::int64_t stride_bytes) const {
    const std::int64_t stride = std::abs(stride_bytes) / bytes_;
    if (values_.prefers_gathers()) {
      if (!access_.attributes.text.empty()) return stride_bytes == bytes_ && !type_.is_vector();
      if (stores_ && stride != type_.lanes) return false;
    }
    const int limit = std::max<int>(type_.lanes, stores_ ? max_store_stride : width_);
    return stride_bytes % bytes_ == 0 && stride >= type_.lanes && stride <= limit;
  }

  [[nodiscard]] ir::Attributes attributes() const {
    return {.align = std::gcd<std::uint32_t>(access_.attributes.align, std::uint32_t(bytes_)),
            .flags = static_cast<std::uint8_t>(access_.attributes.flags & ir::Volatile),
            .text = access_.attributes.text};
  }

  [[nodiscard]] Expr load_lanes(int lanes, Expr pointer, Mask mask) const {
    std::vector<ir::Value> operands = {pointer.value()};
    if (mask.exists()) operands.push_back(mask.value());
    return builder().emit(Op::Load, type_.with_lanes(lanes), std::move(operands), attributes());
  }

  void store_lanes(Expr pointer, Expr value, Mask mask, bool streaming = false) const {
    std::vector<ir::Value> operands = {pointer.value(), value.value()};
    if (mask.exists()) operands.push_back(mask.value());
    ir::Attributes chosen = attributes();
    if (streaming) chosen.flags |= ir::Streaming;
    builder().emit_effect(Op::Store, std::move(operands), std::move(chosen));
  }

  [[nodiscard]] Exprs store_last_lane() const {
    Expr lane = constant(int32, width_ - 1);
    if (mask_.exists()) {
      lane = reduce_lanes(ir::Combine::Max, select(mask_, lane_numbers(int32, width_), 0));
    }
    store_lanes(values_.uniform(pointer_), values_.of_item(access_.operands[1], lane), {});
    return {};
  }

  /// A gap lies between elements of one allocation, so it may be read if every lane is running.
  [[nodiscard]] Mask chunk_mask(const Run& run, int chunk) const {
    const bool spares_gaps = stores_ || (access_.attributes.flags & ir::Volatile) != 0;
    if (!mask_.exists() && !(spares_gaps && run.has_gaps())) return {};
    const ir::Type type(bool_, width_);
    std::vector<int> from = run.owners(chunk);
    for (int& owner : from) owner = owner < 0 ? width_ : owner % width_;
    return pick(Exprs{mask_.exists() ? mask_ : constant(type, 1), constant(type, 0)}, from);
  }

  /// Whole vectors of neighbouring elements, rearranged in registers.
  [[nodiscard]] Exprs near() const {
    const Run run = {width_, static_cast<int>(values_.shape(pointer_).stride / bytes_),
                     type_.lanes};
    Exprs chunks = stores_ && run.is_records() ? interleave(stored_) : Exprs(run.chunks());
    for (int chunk = 0; chunk < run.chunks(); ++chunk) {
      const Expr pointer =
          advance_bytes(values_.base(pointer_), (run.lowest() + run.start(chunk)) * bytes_);
      const Mask mask = chunk_mask(run, chunk);
      if (!stores_) {
        chunks[chunk] = load_lanes(width_, pointer, mask);
        continue;
      }
      const bool streaming = (access_.attributes.flags & ir::Streaming) != 0 && !mask.exists();
      store_lanes(pointer, run.is_records() ? chunks[chunk] : pick(stored_, run.owners(chunk)),
                  mask, streaming);
    }
    if (stores_) return {};
    if (run.is_records()) return deinterleave(std::move(chunks));
    Exprs fields(type_.lanes);
    for (int field = 0; field < type_.lanes; ++field)
      fields[field] = pick(chunks, run.places(field));
    return fields;
  }

  [[nodiscard]] Exprs far() const {
    const bool transposes = type_.is_vector() && std::has_single_bit(type_.lanes);
    return transposes && !values_.prefers_gathers() ? transposed() : scattered();
  }

  /// Each item moves its own short vector, and registers are transposed.
  [[nodiscard]] Exprs transposed() const {
    const int piece = std::min<int>(type_.lanes, width_);
    Exprs pieces =
        stores_ ? recut(interleave(stored_), piece) : Exprs(width_ * type_.lanes / piece);
    auto next = pieces.begin();
    for (int lane = 0; lane < width_; ++lane) {
      const Expr pointer = values_.of_item(pointer_, constant(int32, lane));
      const Mask mask = mask_.exists() ? splat(extract(mask_, lane), piece) : Mask{};
      for (int field = 0; field < type_.lanes; field += piece, ++next) {
        const Expr at = advance_bytes(pointer, field * bytes_);
        if (stores_) {
          store_lanes(at, *next, mask);
        } else {
          *next = load_lanes(piece, at, mask);
        }
      }
    }
    return stores_ ? Exprs{} : deinterleave(recut(std::move(pieces), width_));
  }

  /// A gather or a scatter for each field.
  [[nodiscard]] Exprs scattered() const {
    Exprs fields;
    for (int field = 0; field < type_.lanes; ++field) {
      const Expr pointers = advance_bytes(values_.vector(pointer_), field * bytes_);
      if (stores_) {
        store_lanes(pointers, stored_[field], mask_);
      } else {
        fields.push_back(load_lanes(width_, pointers, mask_));
      }
    }
    return fields;
  }

  const ir::Instruction& access_;
  const WideValues& values_;
  int width_;
  bool stores_;
  ir::Value pointer_;
  /// What one item moves.
  ir::Type type_;
  /// Of one element.
  int bytes_;
  bool has_own_mask_;
  Mask mask_;
  Exprs stored_;
};

}  // namespace

void widen_access(const ir::Instruction& access, Mask mask, WideValues& values) {
  Exprs loaded = Access(access, mask, values).emit();
  if (access.op == Op::Load) values.define_components(access.result(), std::move(loaded));
}

}  // namespace lanefuse::passes
