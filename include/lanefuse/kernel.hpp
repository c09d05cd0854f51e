#pragma once

// Kernels written in C++: the language, and the class that records and launches one.

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include <lanefuse/buffer.hpp>
#include <lanefuse/error.hpp>
#include <lanefuse/kernel/atomics.hpp>
#include <lanefuse/kernel/flow.hpp>
#include <lanefuse/kernel/math.hpp>
#include <lanefuse/kernel/signature.hpp>
#include <lanefuse/kernel/work_item.hpp>

namespace lanefuse {

/// One to three integers of any type, the fastest dimension first; or none, for a default.
struct Extents {
  Extents() = default;
  template <std::integral X>
  Extents(X x, std::source_location place = std::source_location::current())
      : dimensions(1), values{Integer(x)}, place(place) {}
  Extents(Integer x, Integer y, std::source_location place = std::source_location::current())
      : dimensions(2), values{x, y}, place(place) {}
  Extents(Integer x, Integer y, Integer z,
          std::source_location place = std::source_location::current())
      : dimensions(3), values{x, y, z}, place(place) {}

  /// How many of `values` were given.
  int dimensions = 0;
  std::array<std::int64_t, 3> values = {};
  /// Where they were written, for messages.
  std::source_location place;
};

/// The work-items of a launch.
struct LaunchOptions {
  /// Exactly this many items run, whether or not `local` divides it.
  Extents global = {};
  /// The size of a group. By default, the kernel's `group_size` or one that suits the device.
  Extents local = {};
  /// Added to every `global_id`.
  Extents offset = {};
};

/// How a kernel is compiled.
struct KernelOptions {
  /// A power of two that the kernel requires, or 0 for each device's own.
  int subgroup_size = 0;
  /// The only group size that it can be launched with. Fixing it gives faster code.
  Extents group_size = {};
  /// Allows contraction, approximate maths and the flushing of denormals.
  bool fast_math = false;
  /// One for each parameter, for messages; by default they are numbered from arg0.
  std::vector<std::string> parameter_names = {};
};

namespace detail {

/// A Kernel without its parameter types.
class LANEFUSE_API KernelHandle {
 public:
  KernelHandle(std::string name, const KernelOptions& options, recording::Body body,
               recording::Place place);
  KernelHandle(const KernelHandle&) = default;
  KernelHandle& operator=(const KernelHandle&) = default;
  ~KernelHandle() = default;

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::string ir_text() const;
  void prepare(const Device& device) const;
  void launch(const Device& device, const LaunchOptions& options,
              std::initializer_list<const LaunchArgument*> arguments) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace detail

template <class Signature>
class Kernel;

/// A function that runs once for each work-item, on any device. It is immutable: copies share their
/// compiled code, and any thread may launch it.
template <class... P>
class Kernel<void(P...)> {
 public:
  /// Runs `body` once, now, to record it. Its parameters are Val<T>, Ptr<T> or Ptr<Ptr<T>>.
  template <detail::Statements<P&...> F>
  Kernel(std::string name, F body, const KernelOptions& options = {},
         std::source_location place = std::source_location::current())
      : handle_(
            std::move(name), options,
            [&] {
              detail::call_with_parameters(static_cast<void (*)(P...)>(nullptr), body, place);
            },
            place) {}

  /// The name that it was given.
  [[nodiscard]] const std::string& name() const { return handle_.name(); }
  /// What was recorded, as IR text.
  [[nodiscard]] std::string ir_text() const { return handle_.ir_text(); }

  /// Compiles it now instead of at the first launch. Throws CompileError.
  void prepare(const Device& device) const { handle_.prepare(device); }

  /// Issues the kernel, and may return before it has run. A Val takes a host number, which must
  /// fit; a Ptr takes a Buffer on `device`; a Ptr<Ptr<T>> takes any range of them, or braces. The
  /// buffers may be destroyed as soon as this returns.
  void launch(const Device& device, const LaunchOptions& options,
              const detail::ArgumentFor<P>&... arguments) const {
    handle_.launch(device, options, {&arguments...});
  }

 private:
  detail::KernelHandle handle_;
};

template <class F>
Kernel(std::string, F, const KernelOptions& = {}) -> Kernel<detail::SignatureOf<F>>;

}  // namespace lanefuse
