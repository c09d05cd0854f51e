#pragma once

#include "qpulib/memory.hpp"

namespace lanefuse::detail::qpu {

/// What has been gathered and not yet received, in variables. The number that wait at a statement
/// is usually known, and then this leaves only copies, which cost nothing.
class Gathers {
 public:
  /// How many may be waiting.
  struct Depth {
    int least = 0;
    int most = 0;
  };

  explicit Gathers(const Memory& memory);

  /// These two throw InvalidArgument where they can never succeed.
  void push(Words words, Place place);
  Words pop(Type type, Place place);

  [[nodiscard]] Depth depth() const { return depth_; }
  void set_depth(Depth depth) { depth_ = depth; }
  /// For where control flow joins, from here and from where there were `other`.
  void join(Depth other);
  /// Allows for any number of rounds of `body`.
  void enter_loop(const std::vector<Statement>& body);

  /// Every variable.
  [[nodiscard]] const std::vector<lang::Var>& state() const { return state_; }

 private:
  [[nodiscard]] const lang::Var& count() const { return state_.back(); }
  /// Each place has two words, of i32.
  [[nodiscard]] const lang::Var& word(int place, int k) const { return state_[2 * place + k]; }

  const Memory& memory_;
  std::vector<lang::Var> state_;
  Depth depth_;
};

}  // namespace lanefuse::detail::qpu
