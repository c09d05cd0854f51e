#pragma once

// Work that takes several launches which pass tables to one another, such as a histogram, is
// written as routines. A routine's launch may have a main stage too, which it runs where it likes.

#include <map>
#include <string>

#include "templates/instance.hpp"

namespace lanefuse::templates {

class Frame;

/// Every decision that reaches a routine's code must pass through here, to become part of its key.
class Bindings {
 public:
  virtual ~Bindings() = default;

  virtual void note(std::int64_t fact) = 0;
  virtual void note(const graph::Reducer& reducer) = 0;
  /// Arguments, which may change without a new compilation.
  virtual Number variable(std::int64_t value) = 0;
  virtual Divisor divisor(std::int64_t value) = 0;
  /// These give a parameter's number. No two pointers may lead to a slot that is written.
  virtual int pointer(int slot, DType type, bool is_written) = 0;
  virtual int scalar(int slot, DType type) = 0;
};

struct Traffic {
  std::int64_t read = 0;
  std::int64_t written = 0;
};

class Routine {
 public:
  virtual ~Routine() = default;

  /// Of the kernel; no other routine has it.
  [[nodiscard]] virtual std::string_view name() const = 0;
  virtual void bind(Bindings& bindings) = 0;
  virtual void record(const Frame& frame) const = 0;

  /// What `explain` says of a launch that is not auxiliary.
  std::string headline;
  /// By slot: what it moves besides the accesses of its main stage.
  std::map<int, Traffic> traffic;
  /// Modelled, with the launch's overhead.
  double seconds = 0;
};

/// Appends the launches of a kernel that only serves another.
void add_auxiliary(std::vector<Instance>& launches, FusedKernel helper,
                   const backend::Traits& traits, Temporary temporary);

}  // namespace lanefuse::templates
