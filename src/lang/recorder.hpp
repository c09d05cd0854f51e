#pragma once

// The state behind the public kernel language while one kernel or element function is recorded.

#include <cstdint>
#include <string>
#include <vector>

#include <lanefuse/kernel/recording.hpp>

#include "lang/expr.hpp"
#include "support/fail.hpp"

namespace lanefuse::lang {

using detail::recording::Place;
using detail::recording::Variable;

class Recorder {
 public:
  enum class Kind : std::uint8_t { Kernel, ElementFunction };

  struct Loop {
    ir::Label whole;
    /// The block that holds one round's body.
    ir::Label round;
  };

  /// `body` gives the function's results.
  static ir::Function record(Kind kind, const std::string& name, Place place,
                             FunctionRef<std::vector<ir::Value>()> body);
  /// This thread's innermost. Throws InvalidArgument when there is none.
  static Recorder& current();

  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  Variable declare(Expr initial);
  /// These two throw InvalidArgument for a variable that is out of its region.
  Expr read(Variable variable);
  void write(Variable variable, Expr value);
  void retract_load(Variable loaded);

  /// The variables that `body` declares end with it.
  void in_region(FunctionRef<void()> body);
  void in_loop(Loop loop, FunctionRef<void()> body);
  [[nodiscard]] Loop innermost_loop(std::string_view operation) const;

  /// Throws InvalidArgument in an element function.
  void require_kernel(std::string_view operation) const;

  /// Throws with the kernel's name and line in front.
  template <class Exception, class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail<Exception>("{}: {}", subject_, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  struct Declared {
    ir::Value name;
    ir::Value initial;
    bool assigned = false;
    bool retracted = false;
  };

  Recorder(Kind kind, const std::string& name, Place place);
  ~Recorder();

  Declared& find(Variable variable);
  void tidy(ir::Function& function) const;

  Kind kind_;
  std::string subject_;
  Recorder* outer_;
  std::vector<Declared> variables_;
  std::vector<std::uint64_t> open_regions_;
  std::vector<Loop> loops_;
};

/// Gives the instructions that are recorded during its life the user's line.
class AtPlace {
 public:
  explicit AtPlace(Place place);
  AtPlace(const AtPlace&) = delete;
  AtPlace& operator=(const AtPlace&) = delete;
  ~AtPlace() { builder_.set_location(before_); }

 private:
  ir::Builder& builder_;
  ir::Location before_;
};

inline Variable declare(Expr initial) { return Recorder::current().declare(initial); }
inline Expr read(Variable variable) { return Recorder::current().read(variable); }

}  // namespace lanefuse::lang
