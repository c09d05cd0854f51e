#pragma once

// What the kernel language's templates call to record a kernel. Nothing here is for users.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <span>
#include <string_view>
#include <vector>

#include <lanefuse/vec.hpp>

namespace lanefuse {

namespace ir {
struct Function;
}

/// How a reduction joins two values. The first four take numbers; the rest, integers or bools.
enum class Combine : std::uint8_t { Add, Mul, Min, Max, And, Or, Xor };
/// As C++'s memory orders.
enum class MemoryOrder : std::uint8_t { Relaxed, Acquire, Release, AcquireRelease, Sequential };
/// The work-items among which an atomic operation or a fence takes effect.
enum class MemoryScope : std::uint8_t { Group, Device };

/// How an atomic operation is ordered with the accesses around it.
struct AtomicOptions {
  MemoryOrder order = MemoryOrder::Relaxed;
  MemoryScope scope = MemoryScope::Device;
};

namespace detail::recording {

using Place = std::source_location;

/// A mutable value in the kernel being recorded.
struct Variable {
  /// Of the region that made it; unique in the process.
  std::uint64_t region = 0;
  std::uint32_t index = 0;
};

/// A variable or a host number.
struct Term {
  enum class Kind : std::uint8_t { Variable, Signed, Unsigned, Real };

  Term(Variable variable) : variable(variable) {}
  template <Element T>
  Term(T number) {
    if constexpr (std::integral<T>) {
      kind = std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned;
      integer = static_cast<std::uint64_t>(+number);
    } else {
      kind = Kind::Real;
      real = number;
    }
  }

  Kind kind = Kind::Variable;
  Variable variable;
  std::uint64_t integer = 0;
  double real = 0;
};

/// A body to record, called before the function that receives it returns.
class Body {
 public:
  template <class F>
    requires(!std::same_as<F, Body>)
  Body(const F& body)
      : body_(&body), call_([](const void* target) { (*static_cast<const F*>(target))(); }) {}

  void operator()() const { call_(body_); }

 private:
  const void* body_;
  void (*call_)(const void*);
};

// Operations are named as in IR text. Each result is a new variable.

LANEFUSE_API Variable copy(Variable from);
LANEFUSE_API void assign(Variable to, Variable from);
/// A scalar fills every lane. A host number that does not fit throws OverflowError.
LANEFUSE_API Variable convert(ValueType type, const Term& value);
LANEFUSE_API Variable bitcast(ValueType type, Variable value);
/// Converts the operands to `type` first.
LANEFUSE_API Variable apply(std::string_view op, ValueType type,
                            std::initializer_list<Term> operands);
LANEFUSE_API Variable select(Variable condition, Variable if_true, Variable if_false);

LANEFUSE_API Variable pack(ValueType type, std::span<const Term> lanes);
LANEFUSE_API Variable extract(Variable vector, const Term& lane);
LANEFUSE_API Variable insert(Variable vector, const Term& lane, Variable value);
LANEFUSE_API Variable reduce_lanes(Combine combine, Variable vector);

LANEFUSE_API Variable null_pointer();
LANEFUSE_API Variable allocate(bool local, std::int64_t count, int element_bytes,
                               std::string_view name, Place place);
LANEFUSE_API Variable advance(Variable pointer, const Term& index, int bytes);
LANEFUSE_API Variable equal_pointers(Variable a, Variable b);
LANEFUSE_API Variable load(ValueType type, Variable pointer, int align, Place place);
LANEFUSE_API Variable load_pointer(Variable pointer, Place place);
/// The load that gave `loaded` was only a way to name the element.
LANEFUSE_API void retract_load(Variable loaded);
LANEFUSE_API void store(Variable pointer, Variable value, int align, Place place);

LANEFUSE_API Variable atomic_update(Combine combine, Variable pointer, Variable value,
                                    AtomicOptions options, Place place);
LANEFUSE_API Variable atomic_exchange(Variable pointer, Variable value, AtomicOptions options,
                                      Place place);
LANEFUSE_API Variable atomic_cas(Variable pointer, Variable expected, Variable desired,
                                 AtomicOptions options, Place place);
LANEFUSE_API Variable atomic_load(DType type, Variable pointer, AtomicOptions options, Place place);
LANEFUSE_API void atomic_store(Variable pointer, Variable value, AtomicOptions options,
                               Place place);

LANEFUSE_API Variable query(std::string_view op, DType type, int dimension);
LANEFUSE_API Variable exchange_lanes(std::string_view op, Variable value, Variable lane,
                                     Place place);
LANEFUSE_API Variable subgroup_reduce(Combine combine, Variable value, Place place);
LANEFUSE_API void print(std::string_view text, std::initializer_list<Variable> values);

LANEFUSE_API void branch(Variable condition, Body then, Body otherwise, Place place);
/// `test` sets `condition`.
LANEFUSE_API void loop_while(Body test, const Variable& condition, Body body, Place place);
/// Sets `counter` before it records `body`.
LANEFUSE_API void count(DType type, const Term& begin, const Term& end, const Term& step,
                        Variable& counter, Body body, Place place);

struct ParameterType {
  enum class Kind : std::uint8_t { Value, Buffer, List };

  Kind kind = Kind::Value;
  /// Of the value, or of the buffers' elements.
  ValueType type;
  bool read_only = false;
};

LANEFUSE_API Variable parameter(ParameterType type);

/// Recorded IR, which only Lanefuse itself can look into.
using FunctionHandle = std::shared_ptr<const ir::Function>;

/// Records a function of scalars for use inside other kernels. `body` sets `results`.
LANEFUSE_API FunctionHandle element_function(Body body, const std::vector<Variable>& results,
                                             Place place);

}  // namespace detail::recording

}  // namespace lanefuse
