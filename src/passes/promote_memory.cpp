// An allocation becomes a variable for each of its outermost accesses. An access within one of
// those, as to a vector's lane or through a union, works on some lanes of that variable.

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "lang/vectors.hpp"
#include "passes/passes.hpp"
#include "passes/rebuild.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Op;

namespace {

/// More would only be spilled.
constexpr std::size_t max_variables = 64;
/// One promotion can uncover the next, where memory holds pointers or indices.
constexpr int max_rounds = 3;

struct Piece {
  std::int64_t offset;
  std::int64_t bytes;
  ir::Type type;
  std::optional<Var> variable;
};

struct Allocation {
  std::int64_t bytes = 0;
  bool is_scoped = false;
  bool is_constant = false;
  std::vector<std::uint8_t> data;
  bool stays = false;
  /// At first every access, and then the outermost.
  std::vector<Piece> pieces;
};

struct Address {
  Allocation* allocation = nullptr;
  std::int64_t offset = 0;
};

bool is_plain_access(const Instruction& instruction) {
  const std::size_t unmasked = instruction.op == Op::Load ? 1 : 2;
  return (instruction.op == Op::Load || instruction.op == Op::Store) &&
         instruction.operands.size() == unmasked &&
         (instruction.attributes.flags & ir::Volatile) == 0;
}

ir::Type moved_type(const Instruction& access) {
  return access.op == Op::Load ? access.result().type : access.operands[1].type;
}

bool can_hold(const Piece& outer, const Piece& inner) {
  if (inner.offset + inner.bytes > outer.offset + outer.bytes) return false;
  if (inner.type == outer.type) return true;
  const auto is_number = [](ir::Type type) { return type.is_int() || type.is_float(); };
  const int size = itemsize(inner.type.element);
  const auto lanes = static_cast<std::uint64_t>(outer.bytes / size);
  return is_number(outer.type) && is_number(inner.type) && outer.bytes % size == 0 &&
         (inner.offset - outer.offset) % size == 0 && lanes <= 16 &&
         (lanes == 3 || std::has_single_bit(lanes));
}

void keep_outermost(Allocation& allocation) {
  std::ranges::sort(allocation.pieces, {}, [](const Piece& piece) {
    return std::tuple(piece.offset, -piece.bytes, piece.type.element, piece.type.space);
  });
  std::vector<Piece> outermost;
  for (const Piece& piece : allocation.pieces) {
    if (outermost.empty() || piece.offset >= outermost.back().offset + outermost.back().bytes) {
      outermost.push_back(piece);
    }
    allocation.stays |= !can_hold(outermost.back(), piece) || outermost.size() > max_variables;
  }
  allocation.pieces = std::move(outermost);
}

class Promoter {
 public:
  explicit Promoter(ir::Function& function) : function_(function) {}

  /// Whether anything changed.
  bool run() {
    ir::walk(function_.body, [&](const Instruction& instruction) { note(instruction); });
    bool gains = false;
    for (auto& [id, allocation] : allocations_) {
      if (!allocation.is_constant) keep_outermost(allocation);
      gains |= allocation.is_constant ? !allocation.pieces.empty() : !allocation.stays;
    }
    if (!gains) return false;
    rebuild(function_, [&](ir::Region& body) {
      for (auto& [id, allocation] : allocations_) {
        if (!allocation.is_scoped && is_promoted(&allocation)) declare(allocation);
      }
      rewrite(body);
    });
    return true;
  }

 private:
  static bool is_promoted(const Allocation* allocation) {
    return allocation != nullptr && !allocation->is_constant && !allocation->stays;
  }

  [[nodiscard]] Address address(ir::Value value) const { return addresses_[value]; }

  /// Nothing unless it lies wholly within its allocation.
  [[nodiscard]] std::optional<Piece> fixed_access(const Instruction& instruction) const {
    if (!is_plain_access(instruction)) return std::nullopt;
    const auto [allocation, offset] = address(instruction.operands[0]);
    const ir::Type type = moved_type(instruction);
    const int bytes = type.bytes(address_bits_);
    if (allocation == nullptr || offset < 0 || offset > allocation->bytes - bytes)
      return std::nullopt;
    if (allocation->is_constant && (type.is_pointer() || type.is_bool())) return std::nullopt;
    return Piece{offset, bytes, type};
  }

  void note(const Instruction& instruction) {
    const ir::Attributes& attributes = instruction.attributes;
    std::span<const ir::Value> escaping = instruction.operands;
    if (instruction.op == Op::Const && instruction.result().type.is_int()) {
      integers_[instruction.result()] =
          ir::integer_value(instruction.result().type.element, attributes.imm);
    } else if (instruction.op == Op::Alloc && instruction.result().type.space != ir::Space::Local) {
      const bool is_constant = instruction.result().type.space == ir::Space::Constant;
      Allocation& made = allocations_[instruction.result().id];
      made = {static_cast<std::int64_t>(attributes.imm), (attributes.flags & ir::Scoped) != 0,
              is_constant, attributes.data};
      addresses_[instruction.result()] = {&made};
    } else if (instruction.op == Op::PtrAdd && !instruction.result().type.is_vector()) {
      const Address from = address(instruction.operands[0]);
      if (const std::optional<std::int64_t> steps = integers_[instruction.operands[1]]) {
        const auto moved = static_cast<std::int64_t>(from.offset + *steps * attributes.imm);
        addresses_[instruction.result()] = {from.allocation, moved};
        escaping = {};
      }
    } else if (const std::optional<Piece> piece = fixed_access(instruction)) {
      address(instruction.operands[0]).allocation->pieces.push_back(*piece);
      escaping = escaping.subspan(1);
    }
    for (const ir::Value value : escaping) {
      if (Allocation* allocation = address(value).allocation) allocation->stays = true;
    }
  }

  static void declare(Allocation& allocation) {
    for (Piece& piece : allocation.pieces) piece.variable.emplace(from_bits(piece.type, 0));
  }

  static Expr constant_at(const std::vector<std::uint8_t>& data, const Piece& piece) {
    const int size = itemsize(piece.type.element);
    Exprs lanes;
    for (std::int64_t at = piece.offset; at < piece.offset + piece.bytes; at += size) {
      ir::Bits bits = 0;
      for (int k = 0; k < size; ++k) bits |= ir::Bits{data[at + k]} << 8 * k;
      lanes.push_back(from_bits(piece.type.scalar(), bits));
    }
    return pack(lanes);
  }

  void access_variable(const Instruction& access, const Allocation& allocation,
                       const Piece& piece) {
    const Piece& home =
        *std::prev(std::ranges::upper_bound(allocation.pieces, piece.offset, {}, &Piece::offset));
    const Var& variable = *home.variable;
    const bool is_load = access.op == Op::Load;
    if (piece.bytes == home.bytes) {
      if (is_load)
        return values_.replace(access.result(), bitcast(piece.type, variable.get()).value());
      return variable.set(bitcast(home.type, access.operands[1]));
    }
    const int size = itemsize(piece.type.element);
    const Expr view =
        bitcast(piece.type.with_lanes(static_cast<int>(home.bytes / size)), variable.get());
    const std::vector<int> lanes =
        consecutive_lanes(static_cast<int>(piece.offset - home.offset) / size, piece.type.lanes);
    if (is_load) return values_.replace(access.result(), pick(view, lanes).value());
    variable.set(bitcast(home.type, replace(view, lanes, access.operands[1])));
  }

  /// Whether it has been dealt with, and is to go.
  bool replaced(const Instruction& instruction) {
    if (instruction.op == Op::Alloc || instruction.op == Op::PtrAdd) {
      Allocation* allocation = address(instruction.result()).allocation;
      if (!is_promoted(allocation)) return false;
      if (instruction.op == Op::Alloc && allocation->is_scoped) declare(*allocation);
      return true;
    }
    const std::optional<Piece> piece = fixed_access(instruction);
    if (!piece) return false;
    const Allocation& allocation = *address(instruction.operands[0]).allocation;
    if (allocation.is_constant) {
      values_.replace(instruction.result(), constant_at(allocation.data, *piece).value());
    } else if (!allocation.stays) {
      access_variable(instruction, allocation, *piece);
    }
    return allocation.is_constant || !allocation.stays;
  }

  void rewrite(ir::Region& region) {
    for (Instruction& instruction : region.body) {
      values_.apply(instruction);
      builder().set_location(instruction.location);
      if (replaced(instruction)) continue;
      for (ir::Region& nested : instruction.regions) {
        nested = builder().region(nested.arguments, [&] { rewrite(nested); });
      }
      builder().append(std::move(instruction));
    }
  }

  ir::Function& function_;
  int address_bits_ = function_.address_bits;
  std::map<std::uint32_t, Allocation> allocations_;
  ValueMap<Address> addresses_;
  ValueMap<std::optional<std::int64_t>> integers_;
  Substitution values_;
};

}  // namespace

void promote_memory(ir::Function& function) {
  for (int round = 0; round < max_rounds && Promoter(function).run(); ++round) {
    promote_variables(function);
    fold(function);
  }
}

}  // namespace lanefuse::passes
