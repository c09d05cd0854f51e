#pragma once

#include <span>
#include <vector>

#include "ir/function.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::ir {

/// Appends instructions to regions of a function. It works out result types and checks nothing
/// else; the verifier does that.
class Builder {
 public:
  /// Starts with no region open: build inside `region`.
  explicit Builder(Function& function) : function_(function) {}

  [[nodiscard]] Function& function() const { return function_; }

  /// Collects what `fill` appends, dropping anything after the first terminator.
  Region region(std::vector<Value> arguments, FunctionRef<void()> fill);
  /// The innermost open region.
  Region& current() { return open_.back(); }
  [[nodiscard]] bool terminated() const;

  /// Given to each appended instruction that has no location.
  void set_location(Location location) { location_ = location; }
  [[nodiscard]] Location location() const { return location_; }

  void append(Instruction instruction);
  Value emit(Op op, Type result, std::vector<Value> operands, Attributes attributes = {});
  void emit_effect(Op op, std::vector<Value> operands, Attributes attributes = {});

  /// Any operation whose rule gives its result type, and `select`.
  Value apply(Op op, std::vector<Value> operands, std::uint8_t flags = 0);
  Value constant(Type type, Bits bits);
  Value integer(Type type, std::int64_t value);
  Value cast(Type type, Value value, std::uint8_t flags = 0);
  Value ptr_add(Value pointer, Value index, std::int64_t scale);
  Value extract(Value vector, int lane);

  void exit(Label label, std::vector<Value> values = {});
  void repeat(Label label, std::vector<Value> values = {});

  /// A region that `fill` leaves unterminated exits its construct with the values `fill` returns.
  using Fill = FunctionRef<std::vector<Value>(Label)>;
  std::vector<Value> if_(Value condition, std::span<const Type> results, Fill then, Fill otherwise);
  std::vector<Value> block(std::span<const Type> results, Fill fill);
  /// A body that `fill` leaves unterminated repeats with the values `fill` returns.
  std::vector<Value> loop(std::vector<Value> initial, std::span<const Type> results,
                          FunctionRef<std::vector<Value>(Label, std::span<const Value>)> fill);

  /// Expands `callee` here and gives what it returns.
  std::vector<Value> inline_call(const Function& callee, std::span<const Value> arguments);

 private:
  Region exiting_region(Label label, Fill fill);
  std::vector<Value> construct(Op op, Label label, std::vector<Value> operands,
                               std::span<const Type> results, std::vector<Region> regions);

  Function& function_;
  std::vector<Region> open_;
  Location location_;
};

}  // namespace lanefuse::ir
