#include "backend/c_accesses.hpp"

#include <algorithm>
#include <bit>

namespace lanefuse::backend {

namespace {

using fmt::format;

constexpr int widest_access = 16;
constexpr std::string_view members = "xyzw";

/// Lanes that lie together in memory and move together.
struct Run {
  std::string pointer;
  /// Empty when there is no mask.
  std::string condition;
  int offset = 0;
  int first_lane = 0;
  int lanes = 1;
  /// Of each access; below the size of a lane only when that is poorly aligned.
  int access_bytes = 1;
};

class Access {
 public:
  Access(CWriter& out, const ir::Instruction& instruction, ir::Type moved)
      : out_(out),
        instruction_(instruction),
        type_(moved.scalar()),
        lanes_(moved.lanes),
        lane_bytes_(type_.bytes(out.address_bits)),
        volatile_((instruction.attributes.flags & ir::Volatile) != 0) {}

  [[nodiscard]] std::vector<Run> split(const Lanes& pointers, const Lanes* mask) const {
    const bool scattered = pointers.size() > 1;
    const int widest = scattered || mask != nullptr || volatile_ ? lane_bytes_ : widest_access;
    const int limit = std::min<int>(widest, instruction_.attributes.align);
    std::vector<Run> runs;
    for (int lane = 0; lane < lanes_; lane += runs.back().lanes) {
      const int bytes =
          std::min<int>(limit, std::bit_floor<unsigned>((lanes_ - lane) * lane_bytes_));
      runs.push_back({.pointer = pointers[scattered ? lane : 0],
                      .condition = mask != nullptr ? (*mask)[lane] : "",
                      .offset = scattered ? 0 : lane * lane_bytes_,
                      .first_lane = lane,
                      .lanes = std::max(1, bytes / lane_bytes_),
                      .access_bytes = bytes});
    }
    return runs;
  }

  void load(const Run& run, Lanes& result) {
    const DType word = word_of(run);
    Lanes values = places(run, "const ");
    if (is_vector_access(run)) {
      const std::string vector = out_.new_name();
      out_.line("{} {} = {};", access_type(run), vector, values[0]);
      values.clear();
      for (int k = 0; k < word_count(run); ++k)
        values.push_back(format("{}.{}", vector, members[k]));
    } else if (run.lanes > 1) {
      values[0] = out_.define(word, values[0]);
    }
    for (std::string& value : regroup(values, itemsize(word), lane_bytes_)) {
      if (type_ != word) value = out_.expressions.from_bits(type_, value);
      if (!run.condition.empty()) {
        value = format("{} ? {} : {}", run.condition, value, out_.expressions.literal(type_, 0));
      }
      result.push_back(out_.define(type_, value));
    }
  }

  void store(const Run& run, const Lanes& stored) {
    const DType word = word_of(run);
    Lanes values(stored.begin() + run.first_lane, stored.begin() + run.first_lane + run.lanes);
    if (type_ != word) {
      for (std::string& value : values) value = out_.expressions.to_bits(type_, value);
    }
    values = regroup(values, lane_bytes_, itemsize(word));
    if (is_vector_access(run)) {
      const std::string vector = out_.new_name();
      out_.line("{} {};", access_type(run), vector);
      for (int k = 0; k < word_count(run); ++k)
        out_.line("{}.{} = {};", vector, members[k], values[k]);
      values = {vector};
    }
    const std::string guard = run.condition.empty() ? "" : format("if ({}) ", run.condition);
    const Lanes targets = places(run, "");
    for (std::size_t k = 0; k < targets.size(); ++k) {
      out_.line("{}{} = {};", guard, targets[k], values[k]);
    }
  }

 private:
  /// What an access is made of: the lanes themselves where C can move them so, else plain bits.
  [[nodiscard]] DType word_of(const Run& run) const {
    const int bytes = std::min(run.access_bytes, std::max(lane_bytes_, 4));
    const bool is_number = type_.is_int() || type_.is_float();
    return is_number && bytes == lane_bytes_ ? type_.element : unsigned_of_size(bytes);
  }

  [[nodiscard]] int word_count(const Run& run) const {
    return run.access_bytes / itemsize(word_of(run));
  }
  [[nodiscard]] bool is_vector_access(const Run& run) const { return word_count(run) > 1; }

  [[nodiscard]] std::string access_type(const Run& run) const {
    return is_vector_access(run) ? out_.dialect.vector_of(word_of(run), word_count(run))
                                 : out_.expressions.type_name(word_of(run));
  }

  /// An lvalue for each access of the run.
  [[nodiscard]] Lanes places(const Run& run, std::string_view qualifier) const {
    const std::string pointee =
        format("{}{}{}", qualifier, volatile_ ? "volatile " : "", access_type(run));
    const std::string type = out_.dialect.pointer_to(pointee, instruction_.operands[0].type.space);
    Lanes places;
    for (int at = 0; at < run.lanes * lane_bytes_; at += run.access_bytes) {
      const int offset = run.offset + at;
      places.push_back(offset == 0 ? format("*({}){}", type, run.pointer)
                                   : format("*({})({} + {})", type, run.pointer, offset));
    }
    return places;
  }

  CWriter& out_;
  const ir::Instruction& instruction_;
  ir::Type type_;
  int lanes_;
  int lane_bytes_;
  bool volatile_;
};

}  // namespace

Lanes emit_load(CWriter& out, const ir::Instruction& load, std::span<const Lanes> operands) {
  Access access(out, load, load.result().type);
  Lanes result;
  for (const Run& run : access.split(operands[0], operands.size() > 1 ? &operands[1] : nullptr)) {
    access.load(run, result);
  }
  return result;
}

void emit_store(CWriter& out, const ir::Instruction& store, std::span<const Lanes> operands) {
  Access access(out, store, store.operands[1].type);
  for (const Run& run : access.split(operands[0], operands.size() > 2 ? &operands[2] : nullptr)) {
    access.store(run, operands[1]);
  }
}

}  // namespace lanefuse::backend
