#pragma once

// QPULib's language, on every device. Each QPU is a group of 16 work-items in lock step. This
// defines the macros If, Else, Where, While, For and End, so include it last.

#include <bit>
#include <optional>
#include <source_location>
#include <tuple>

#include <lanefuse/qpulib/shared_array.hpp>
#include <lanefuse/qpulib/values.hpp>

namespace lanefuse::detail::qpu {

/// Converts from exactly what a parameter of type P accepts.
template <class P>
struct ArgumentFor {
  static_assert(sizeof(P) == 0, "a kernel's parameters are Int, Float, Ptr<T> or Ptr<Ptr<T>>");
};

template <class T>
  requires LiteralFor<int, T>
struct ArgumentFor<qpulib::Variable<T>> : Argument {
  using Lane = T;

  template <LiteralFor<T> N>
  ArgumentFor(N number) : Argument{.bits = std::bit_cast<std::uint32_t>(static_cast<T>(number))} {}
};

template <class T>
struct ArgumentFor<qpulib::Ptr<qpulib::Variable<T>>> : Argument {
  using Lane = qpulib::Variable<T>*;

  ArgumentFor(qpulib::SharedArray<T>* given)
      : Argument{.array = given != nullptr ? given->storage() : nullptr} {}
};

template <class T>
  requires LiteralFor<int, T>
struct ArgumentFor<qpulib::Ptr<qpulib::Ptr<qpulib::Variable<T>>>> : Argument {
  using Lane = qpulib::Ptr<qpulib::Variable<T>>*;

  ArgumentFor(qpulib::SharedArray<T*>* given)
      : Argument{.array = given != nullptr ? given->storage() : nullptr} {}
};

template <class P, class Lane = typename ArgumentFor<P>::Lane>
qpulib::Expression<Lane> declare_parameter(Place place) {
  return {parameter(type_of<Lane>), place};
}

}  // namespace lanefuse::detail::qpu

// NOLINTBEGIN(readability-identifier-naming): QPULib's names
namespace lanefuse::qpulib {

/// Each lane's number, from 0 to 15.
inline IntExpr index(std::source_location place = std::source_location::current()) {
  return {detail::qpu::apply("lane_id", detail::qpu::Type::Int, {}), place};
}
/// The QPU's number, from 0.
inline IntExpr me(std::source_location place = std::source_location::current()) {
  return {detail::qpu::apply("group_id", detail::qpu::Type::Int, {}), place};
}
inline IntExpr numQPUs(std::source_location place = std::source_location::current()) {
  return {detail::qpu::apply("group_count", detail::qpu::Type::Int, {}), place};
}

/// What `If`, `While` and `For` test: one answer for all lanes.
class Cond {
 public:
  /// Whether it holds in any lane.
  Cond(const BoolExpr& lanes) : answer_(detail::qpu::operation<bool>("subgroup_reduce", lanes)) {}

  /// For Lanefuse's own use.
  [[nodiscard]] const detail::qpu::Tree& tree() const { return answer_.tree(); }

 private:
  BoolExpr answer_;
};

inline Cond any(const BoolExpr& lanes) { return lanes; }
inline Cond all(const BoolExpr& lanes) { return !BoolExpr(any(!lanes).tree(), lanes.place()); }

/// Reads the element at each lane's address, for a later `receive`. Up to 8 may be waiting. A lane
/// that is outside its array reads nothing, and its value is undefined.
template <class T>
void gather(const PtrExpr<Variable<T>>& addresses,
            std::source_location place = std::source_location::current()) {
  detail::qpu::gather(detail::qpu::operation<T>("load", addresses).tree(), place);
}
template <class T>
void gather(const Ptr<T>& addresses, std::source_location place = std::source_location::current()) {
  gather(PtrExpr<T>(addresses), place);
}

/// Takes the oldest `gather` that is waiting.
template <class T>
void receive(Variable<T>& target, std::source_location place = std::source_location::current()) {
  detail::qpu::receive(target.tree(), place);
}

/// As `*address = value`.
inline void store(const IntExpr& value, const PtrExpr<Int>& address) { *address = value; }
inline void store(const FloatExpr& value, const PtrExpr<Float>& address) { *address = value; }

/// From here on, `*p` and `p[i]` skip lane 0's `gap` elements between lanes when they are read.
inline void setReadStride(const IntExpr& gap) {
  detail::qpu::set_stride(false, gap.tree(), gap.place());
}
/// Likewise when they are assigned to, and for `store`.
inline void setWriteStride(const IntExpr& gap) {
  detail::qpu::set_stride(true, gap.tree(), gap.place());
}

/// The 16 semaphores count from 0 to 15, and start each call at 0. These wait at those limits.
inline void semaInc(int number, std::source_location place = std::source_location::current()) {
  detail::qpu::change_semaphore(number, 1, place);
}
inline void semaDec(int number, std::source_location place = std::source_location::current()) {
  detail::qpu::change_semaphore(number, -1, place);
}

/// These do nothing: a QPU's accesses take effect in order, and a call waits for every QPU.
inline void flush() {}
inline void hostIRQ() {}

/// Writes to standard output, without a line break. A vector appears as <0,1,...,15>.
inline void Print(const char* text, std::source_location place = std::source_location::current()) {
  detail::qpu::print(text != nullptr ? text : "", nullptr, place);
}
inline void Print(const IntExpr& value) { detail::qpu::print({}, value.tree(), value.place()); }

/// A function for the QPUs. A call takes a host number for an Int or a Float, the address of a
/// SharedArray<T> for a Ptr, and that of a SharedArray<T*> for a Ptr<Ptr>. It returns when every
/// QPU has finished, and throws KernelFault for what the device reports.
template <class... P>
class Kernel {
 public:
  /// Runs `function` once, now, to record it. Throws InvalidArgument for a malformed one.
  Kernel(void (*function)(P...), std::source_location place = std::source_location::current())
      : handle_(
            [&] {
              const std::tuple parameters{detail::qpu::declare_parameter<P>(place)...};
              std::apply(function, parameters);
            },
            place) {}

  /// One, until this is called.
  void setNumQPUs(int count) { handle_.set_qpus(count); }
  /// Where `call` runs, instead of on the default device. QPULib has no such function.
  void setDevice(const Device& device) { device_ = device; }

  void call(detail::qpu::ArgumentFor<P>... arguments) const {
    handle_.run(device_ ? *device_ : default_device(), {arguments...});
  }
  void operator()(detail::qpu::ArgumentFor<P>... arguments) const { call(arguments...); }
  /// On `check`, `vc4-sim` and `vc4`.
  void interpret(detail::qpu::ArgumentFor<P>... arguments) const {
    handle_.run(device("check"), {arguments...});
  }
  void emu(detail::qpu::ArgumentFor<P>... arguments) const {
    handle_.run(device("vc4-sim"), {arguments...});
  }
  void qpu(detail::qpu::ArgumentFor<P>... arguments) const {
    handle_.run(device("vc4"), {arguments...});
  }

 private:
  detail::qpu::KernelHandle handle_;
  std::optional<Device> device_;
};

template <class... P>
Kernel<P...> compile(void (*function)(P...),
                     std::source_location place = std::source_location::current()) {
  return {function, place};
}

}  // namespace lanefuse::qpulib

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): they take types and declarations
#define LANEFUSE_QPULIB_BEGIN(construct, Condition, condition)                \
  ::lanefuse::detail::qpu::begin(::lanefuse::detail::qpu::Construct::construct, \
                                 static_cast<::lanefuse::qpulib::Condition>(condition).tree());

/// Each is closed by `End`. `Where` chooses lanes for the assignments to variables within it.
#define If(condition) LANEFUSE_QPULIB_BEGIN(If, Cond, condition) {
#define Where(lanes) LANEFUSE_QPULIB_BEGIN(Where, BoolExpr, lanes) {
#define While(condition) LANEFUSE_QPULIB_BEGIN(While, Cond, condition) {
#define For(start, condition, step) \
  { start; LANEFUSE_QPULIB_BEGIN(For, Cond, condition) step; ::lanefuse::detail::qpu::begin_body();
#define Else } ::lanefuse::detail::qpu::begin_else(); {
#define End } ::lanefuse::detail::qpu::end();
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
// NOLINTEND(readability-identifier-naming)
