#pragma once

// A QPULib kernel as it was written. Its macros open and close constructs one call at a time, and a
// variable may outlive the construct that made it, so it is kept whole before any IR is made.

#include <string>
#include <vector>

#include <lanefuse/qpulib/recording.hpp>

#include "ir/op.hpp"
#include "support/fail.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::detail::qpu {

inline constexpr int lane_count = 16;
inline constexpr int semaphore_count = 16;

/// `Get` reads a variable and `Var` a parameter. `Shuffle` gives lane 0 to all, `SubgroupReduce`
/// is "any", and `Rotate` and `Load` are QPULib's.
struct Node {
  ir::Op op;
  Type type;
  /// A constant's bits, or the number of a variable or parameter.
  std::uint32_t number = 0;
  /// Tells a variable from those of other kernels.
  std::uint64_t kernel = 0;
  std::vector<Tree> operands = {};
};

inline bool is_address(Type type) { return type == Type::Pointer || type == Type::Table; }

struct Statement {
  enum class Kind : std::uint8_t {
    Assign,     // `value` to the variable `target`
    Store,      // `value` at the address `target`
    Gather,     // the load `value`
    Receive,    // into the variable `target`
    Print,      // `value`, or else `text`
    Semaphore,  // the request numbered `last_stop`
    If,
    Where,
    While,
  };

  Kind kind;
  Place place;
  Tree value = nullptr;
  Tree target = nullptr;
  std::string text = {};
  /// An assignment that makes its variable, which has no other lanes to keep.
  bool initialises = false;
  /// The requests within it are those after `stops_before`, up to `last_stop`, counting from 1.
  int stops_before = 0;
  int last_stop = 0;
  std::vector<Statement> body = {};
  std::vector<Statement> otherwise = {};
};

struct SemaphoreRequest {
  int semaphore;
  int change;
  Place place;
};

struct Source {
  /// The first two variables hold the gaps between lanes.
  static constexpr std::uint32_t read_gap = 0;
  static constexpr std::uint32_t write_gap = 1;

  std::vector<Type> parameters;
  std::vector<Type> variables = {Type::Int, Type::Int};
  std::vector<Statement> body;
  std::vector<SemaphoreRequest> requests;
};

/// What `body` says, on this thread. Throws InvalidArgument if that is malformed.
Source record_source(FunctionRef<void()> body, Place place);

template <class... Args>
[[noreturn]] void refuse(Place place, fmt::format_string<Args...> format, Args&&... args) {
  fail<InvalidArgument>("{}:{}: {}", place.file_name(), place.line(),
                        fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace lanefuse::detail::qpu
