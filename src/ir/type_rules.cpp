#include "ir/type_rules.hpp"

#include <algorithm>
#include <bit>

#include "ir/print_text.hpp"
#include "ir/verify.hpp"

namespace lanefuse::ir {

namespace {

bool is_number(Type type) { return type.is_int() || type.is_float(); }
bool is_bitwise(Type type) { return type.is_int() || type.is_bool(); }
bool is_word(Type type) {
  return is_number(type) && !type.is_vector() && itemsize(type.element) >= 4;
}

bool can_combine(Combine combine, Type type) {
  if (combine == Combine::Exchange) return false;
  return combine >= Combine::And ? is_bitwise(type) : is_number(type);
}

bool has_one_result(Op op) {
  switch (op) {
    case Op::Set:
    case Op::Store:
    case Op::Prefetch:
    case Op::AtomicStore:
    case Op::Fence:
    case Op::Barrier:
    case Op::Print: return false;
    default: return !has(op, Terminator);
  }
}

class TypeRules {
 public:
  TypeRules(const Instruction& instruction, int address_bits)
      : instruction_(instruction), attributes_(instruction.attributes), bits_(address_bits) {}

  const char* check() {
    const Op op = instruction_.op;
    const int operands = info(op).operands;
    need(operands == OpInfo::any || operands == count(), "it has the wrong number of operands");
    need(has(op, Structured) || instruction_.results.size() == (has_one_result(op) ? 1U : 0U),
         "it has the wrong number of results");
    if (broken_ == nullptr) by_rule();
    return broken_;
  }

 private:
  void need(bool holds, const char* rule) {
    if (!holds && broken_ == nullptr) broken_ = rule;
  }

  [[nodiscard]] int count() const { return static_cast<int>(instruction_.operands.size()); }
  [[nodiscard]] Type in(int index) const { return instruction_.operands[index].type; }
  [[nodiscard]] Type out() const { return instruction_.result().type; }
  [[nodiscard]] bool operands_are(Type type) const {
    return std::ranges::all_of(instruction_.operands, [&](Value v) { return v.type == type; });
  }

  void same_type(bool accepted, const char* rule) {
    need(operands_are(out()), "the operands and the result must have one type");
    need(accepted, rule);
  }

  void by_rule() {
    switch (info(instruction_.op).rule) {
      case Rule::Number: return same_type(is_number(out()), "it takes integers or floats");
      case Rule::Integer: return same_type(out().is_int(), "it takes integers");
      case Rule::Bitwise: return same_type(is_bitwise(out()), "it takes integers or bools");
      case Rule::Float: return same_type(out().is_float(), "it takes floats");
      case Rule::Compare:
        need(in(0) == in(1), "the operands must have one type");
        return need(out() == Type(bool_, in(0).lanes), "the result must be a bool for each lane");
      case Rule::Query:
        need(is_word(out()) && out().is_int(), "the result must be an integer of 32 or 64 bits");
        return need(attributes_.imm < 3, "the dimension must be 0, 1 or 2");
      case Rule::Special: return special();
    }
  }

  void special() {
    switch (instruction_.op) {
      case Op::Const: return constant();
      case Op::Select: return select();
      case Op::Cast: return cast();
      case Op::Bitcast: return bitcast();
      case Op::PtrAdd: return ptr_add();
      case Op::Var:
      case Op::Get: return need(in(0) == out(), "a variable keeps its type");
      case Op::Set: return need(in(0) == in(1), "a variable keeps its type");
      case Op::Alloc: return alloc();
      case Op::Load: return access(1);
      case Op::Store: return access(2);
      case Op::Prefetch:
        return need(in(0).is_pointer() && !in(0).is_vector() && in(0).space == Space::Global,
                    "the address must be one pointer to global memory");
      case Op::AtomicLoad:
      case Op::AtomicStore:
      case Op::Atomic:
      case Op::AtomicCas: return atomic();
      case Op::Shuffle:
      case Op::Rotate:
      case Op::SubgroupReduce: return subgroup();
      case Op::Print: return print();
      case Op::If: return need(in(0) == bool_, "the condition must be one bool");
      default: return vector();
    }
  }

  void constant() {
    const Bits bits = attributes_.imm;
    if (out().is_pointer()) return need(bits == 0, "a pointer constant must be null");
    const int width = out().is_bool() ? 1 : 8 * itemsize(out().element);
    need(width == 64 || bits >> width == 0, "the bits do not fit the type");
  }

  void select() {
    need(in(1) == out() && in(2) == out(), "both choices must have the result's type");
    need(in(0) == bool_ || in(0) == Type(bool_, out().lanes),
         "the condition must be one bool, or one for each lane");
  }

  void cast() {
    need(in(0).lanes == out().lanes, "the lane count must not change");
    if (!in(0).is_pointer() && !out().is_pointer()) return;
    const Type other = in(0).is_pointer() ? out() : in(0);
    need(other.scalar() == (bits_ == 64 ? uint64 : uint32),
         "a pointer converts only to and from an unsigned integer of the address width");
  }

  void bitcast() {
    need(is_number(in(0)) && is_number(out()), "it takes integers or floats");
    need(in(0).bytes(bits_) == out().bytes(bits_), "the size must not change");
  }

  void ptr_add() {
    need(in(0).is_pointer() && in(1).is_int(), "it takes a pointer and an integer");
    need(!in(0).is_vector() || !in(1).is_vector() || in(0).lanes == in(1).lanes,
         "the operands must have one lane count");
    need(out() == in(0).with_lanes(std::max(in(0).lanes, in(1).lanes)),
         "the result must be a pointer into the same space for each lane");
  }

  void vector() {
    switch (instruction_.op) {
      case Op::Splat:
        return need(out().is_vector() && in(0) == out().scalar(),
                    "it makes a vector of its scalar operand");
      case Op::Pack:
        return need(out().is_vector() && count() == out().lanes && operands_are(out().scalar()),
                    "it takes one scalar for each lane of a vector");
      case Op::Extract:
        return need(in(0).is_vector() && in(1) == int32 && out() == in(0).scalar(),
                    "it takes a vector and an i32, and gives one lane");
      case Op::Insert:
        return need(
            out().is_vector() && in(0) == out() && in(1) == int32 && in(2) == out().scalar(),
            "it takes a vector, an i32 and one lane, and gives a vector");
      case Op::Swizzle: return swizzle();
      case Op::Permute:
        return need(in(0).is_vector() && out().is_vector() && in(1) == Type(int32, out().lanes) &&
                        in(0).scalar() == out().scalar(),
                    "it takes a vector and an i32 for each lane of the result");
      case Op::Reduce:
        need(in(0).is_vector() && std::has_single_bit(in(0).lanes) && out() == in(0).scalar(),
             "it folds a power of two of lanes into one");
        return need(can_combine(attributes_.combine, out()), "`combine` does not suit the type");
      default: return;
    }
  }

  void swizzle() {
    const auto in_range = [&](int lane) { return lane >= 0 && lane < 2 * in(0).lanes; };
    need(in(0).is_vector() && in(0) == in(1), "it takes two vectors of one type");
    need(out().is_vector() && out().scalar() == in(0).scalar() &&
             out().lanes == attributes_.lanes.size(),
         "the result must be a vector with one lane for each of `lanes`");
    need(std::ranges::all_of(attributes_.lanes, in_range), "a lane is out of range");
  }

  void alignment() {
    need(std::has_single_bit(attributes_.align) && attributes_.align <= max_alignment,
         "the alignment must be a power of two up to 4096");
  }

  void alloc() {
    need(out().is_pointer() && !out().is_vector() && out().space != Space::Global,
         "the result must be a private, local or constant pointer");
    need(attributes_.imm <= max_alloc_bytes, "it is larger than 1 GiB");
    need(attributes_.data.size() == (out().space == Space::Constant ? attributes_.imm : 0),
         "constant memory, and no other, has data for each of its bytes");
    alignment();
  }

  void access(int unmasked_count) {
    need(count() == unmasked_count || count() == unmasked_count + 1,
         "it has the wrong number of operands");
    if (broken_ != nullptr) return;
    const bool is_store = instruction_.op == Op::Store;
    const Type moved = is_store ? in(1) : out();
    need(in(0).is_pointer(), "the address must be a pointer");
    need(!in(0).is_vector() || in(0).lanes == moved.lanes,
         "it takes one pointer, or one for each lane");
    need(!is_store || in(0).space != Space::Constant, "constant memory cannot be written");
    need(count() == unmasked_count || in(unmasked_count) == Type(bool_, moved.lanes),
         "the mask must be a bool for each lane");
    alignment();
  }

  void atomic() {
    const Type moved = instruction_.op == Op::AtomicStore ? in(1) : out();
    need(in(0).is_pointer() && !in(0).is_vector() && in(0).space != Space::Constant,
         "the address must be one pointer to memory that can be written");
    if (instruction_.op == Op::AtomicLoad || instruction_.op == Op::AtomicCas) {
      need(is_word(moved) || (moved == Type(uint64, 2) && in(0).space != Space::Private),
           "it works on scalars of 32 or 64 bits, and on u64x2 in global or local memory");
    } else {
      need(is_word(moved), "it works on scalars of 32 or 64 bits");
    }
    for (int i = 1; i < count(); ++i) need(in(i) == moved, "the values must have one type");
    need(instruction_.op != Op::Atomic || attributes_.combine == Combine::Exchange ||
             can_combine(attributes_.combine, moved),
         "`combine` does not suit the type");
  }

  void print() {
    const std::vector<Hole> holes = PrintText(attributes_.text).holes;
    need(std::ssize(holes) == count(), "the text must have one {} for each operand");
    need(std::ranges::equal(holes, instruction_.operands, can_fill, {}, &Value::type),
         "a conversion does not suit its operand");
  }

  void subgroup() {
    need(in(0) == out() && !out().is_vector(), "it takes and gives one scalar type");
    if (instruction_.op == Op::SubgroupReduce) {
      need(can_combine(attributes_.combine, out()), "`combine` does not suit the type");
    } else {
      need(in(1) == int32, "the lane must be an i32");
    }
  }

  const Instruction& instruction_;
  const Attributes& attributes_;
  int bits_;
  const char* broken_ = nullptr;
};

}  // namespace

const char* broken_type_rule(const Instruction& instruction, int address_bits) {
  return TypeRules(instruction, address_bits).check();
}

}  // namespace lanefuse::ir
