#pragma once

// How a QPULib kernel's IR holds values and reaches its arrays.

#include "lang/flow.hpp"
#include "qpulib/survey.hpp"

namespace lanefuse::detail::qpu {

/// A number, or an address as an offset in elements and the number of its array in the launch's
/// list. That is one more than its parameter's for an argument, and 0 for no array.
struct Words {
  lang::Expr value;
  lang::Expr array;
};

/// An address's offset is an i32.
DType dtype_of(Type type);

/// Declares the parameters: each number, and each array with its length; then, if any are `listed`,
/// the launch's list of arrays and their lengths. A table holds its entries' offsets and then their
/// arrays.
class Memory {
 public:
  /// Unless it `tracks_undefined`, an undefined value is a plain zero.
  Memory(const Source& source, const Survey& survey, bool tracks_undefined);

  [[nodiscard]] Words argument(std::uint32_t parameter) const;
  /// A value whose use the checking devices report; `origin` tells them what it is.
  [[nodiscard]] lang::Expr undefined(DType type, std::string origin) const;

  /// A lane outside its array touches nothing. `reader` names the access in reports.
  Words load(Type type, const Facts& facts, Words address, std::string_view reader);
  void store(const Facts& facts, Words address, lang::Expr value);
  /// To be called where control flow joins or may have come from elsewhere.
  void forget_order() { is_ordered_ = false; }

 private:
  struct Array {
    lang::Expr first;
    lang::Expr length;
  };

  [[nodiscard]] Array find(const Facts& facts, lang::Expr number) const;

  /// A number is the `first` of no array.
  std::vector<Array> arguments_;
  Array list_;
  bool tracks_undefined_;
  /// Nothing has been accessed since the last barrier.
  bool is_ordered_ = true;
};

/// Declares a parameter that points at words.
lang::Expr buffer_parameter(std::string name, bool read_only,
                            ir::Parameter::Kind kind = ir::Parameter::Kind::Buffer);

}  // namespace lanefuse::detail::qpu
