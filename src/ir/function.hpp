#pragma once

// The IR: structured SSA for one work-item. A value is visible after its definition, in its own
// region and those nested in it. Everything here has value semantics, so a copy is a deep copy.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/op.hpp"
#include "ir/type.hpp"

namespace lanefuse::ir {

/// Ids are dense within a function, so passes keep facts about values in plain vectors.
struct Value {
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  std::uint32_t id = none;
  Type type;

  [[nodiscard]] bool exists() const { return id != none; }
  friend bool operator==(Value a, Value b) { return a.id == b.id; }
};

/// Names an `if`, `loop` or `block`; unique within a function.
using Label = std::uint32_t;

struct Location {
  /// Lives as long as the process; null when unknown.
  const char* file = nullptr;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

/// How `atomic`, `reduce` and `subgroup_reduce` join two values. Only atomics exchange.
enum class Combine : std::uint8_t { Add, Mul, Min, Max, And, Or, Xor, Exchange };
enum class Order : std::uint8_t { Relaxed, Acquire, Release, AcquireRelease, Sequential };
enum class Scope : std::uint8_t { Group, Device };

enum Flag : std::uint8_t {
  /// On add, sub, mul, shl or an integer cast: the exact result fits the type wherever it is used
  /// by an item that is running, so `p[i + k]` may be read as consecutive addresses.
  NoWrap = 1,
  /// On a store: it will not be read soon, and the subgroup writes one run of memory aligned to the
  /// run's size, so it may bypass the cache.
  Streaming = 2,
  /// On a load or store: never merged, moved or removed.
  Volatile = 4,
  /// On a constant: it stands for a value that was never set, whose use `check` reports.
  Undefined = 8,
  /// On a private allocation: it lives only until its region is left, and is undefined again each
  /// time the instruction is reached.
  Scoped = 16,
  /// On a barrier: every item of the group must reach it, so one that has returned is a fault.
  AllItems = 32,
  /// On a barrier: it need not order accesses to global, or to local, memory.
  SkipsGlobal = 64,
  SkipsLocal = 128,
};

/// What an instruction knows at compile time; ops.def says which operation uses which.
struct Attributes {
  std::uint64_t imm = 0;
  Label label = 0;
  std::uint32_t align = 0;
  std::uint32_t extent = 0;
  std::uint8_t flags = 0;
  Combine combine = Combine::Add;
  Order order = Order::Relaxed;
  Scope scope = Scope::Device;
  std::vector<int> lanes;
  std::string text;
  std::vector<std::uint8_t> data;

  friend bool operator==(const Attributes&, const Attributes&) = default;
};

struct Instruction;

struct Region {
  std::vector<Value> arguments;
  std::vector<Instruction> body;
};

struct Instruction {
  Op op = Op::Const;
  std::vector<Value> results;
  std::vector<Value> operands;
  Attributes attributes;
  std::vector<Region> regions;
  Location location;

  [[nodiscard]] Value result() const { return results.front(); }
};

struct Parameter {
  enum class Kind : std::uint8_t {
    Scalar,  // a number or short vector
    Buffer,  // a global or constant pointer
    Table,   // a global pointer to read-only global pointers, one for each buffer of a host list
    Local,   // a local pointer to as many bytes as the launch gives
    Bytes,   // a constant pointer to a block of `bytes` bytes passed by value
  };

  std::string name;
  Value value;
  Kind kind = Kind::Scalar;
  /// What a pointer points at, for checking arguments and for messages.
  Type pointee;
  /// Bytes: the block's size. Buffer and Local: unless 0, it points at records of this size (1 for
  /// `void`), so `pointee` means nothing and a buffer of any type will do.
  std::uint32_t bytes = 0;
  /// The kernel does not write through it.
  bool read_only = false;
  /// During a launch, memory written through it is reached through no other parameter, and memory
  /// read through it is written through no other.
  bool no_alias = false;
};

/// A kernel, or with `results` a function to be inlined into one.
struct Function {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Type> results;
  Region body;

  int address_bits = 8 * sizeof(void*);
  /// A power of two that the kernel requires, or 0 for the device's own.
  int subgroup_size = 0;
  /// The group size that the kernel requires, or zeros.
  std::array<int, 3> group_size = {};
  /// Every launch has whole groups and no offset, so no item needs masking.
  bool whole_groups = false;
  /// A device may treat denormal operands and results as zero.
  bool flush_denormals = false;
  /// Set by the lane vectoriser: the body runs once for each group and does all its items' work.
  /// It asks nothing that varies within a group and has no convergent operations.
  bool per_group = false;

  std::uint32_t value_count = 0;
  Label label_count = 0;

  Value new_value(Type type) { return {value_count++, type}; }
  Label new_label() { return label_count++; }
};

/// Calls `visit` on each instruction, a construct before its contents.
template <class RegionType, class Visit>
void walk(RegionType& region, const Visit& visit) {
  for (auto& instruction : region.body) {
    visit(instruction);
    for (auto& nested : instruction.regions) walk(nested, visit);
  }
}

/// Whether there is a `return` besides the one that ends the body.
inline bool returns_early(const Function& function) {
  bool early = false;
  walk(function.body, [&](const Instruction& instruction) {
    early |= instruction.op == Op::Return && &instruction != &function.body.body.back();
  });
  return early;
}

}  // namespace lanefuse::ir
