#pragma once

// Index arithmetic for lowering. It keeps indices affine wherever their ranges allow, and adds each
// distinct step once.

#include <map>
#include <span>
#include <unordered_map>

#include "templates/fused_kernel.hpp"

namespace lanefuse::fusion {

using templates::Form;
using templates::Ref;
using templates::Step;

/// `sum += form * factor`
void add_scaled(Form& sum, const Form& form, std::int64_t factor);

class StageBuilder {
 public:
  StageBuilder(templates::Stage& steps, const std::vector<templates::Dimension>& dimensions)
      : steps_(steps), dimensions_(dimensions) {}

  [[nodiscard]] Form constant(std::int64_t value) const;
  [[nodiscard]] Form dot(std::span<const Form> coordinates, std::span<const std::int64_t> strides,
                         std::int64_t offset = 0) const;

  struct Bounds {
    std::int64_t low = 0;
    std::int64_t high = 0;
  };
  /// Inclusive, wherever the guards that the form is used under hold.
  [[nodiscard]] Bounds bounds(const Form& form) const;

  Ref add(Step step);
  /// The coordinates in `extents` of the row-major position `flat`.
  std::vector<Form> unravel(Form flat, std::span<const std::int64_t> extents);
  /// The position along an axis of `extent` that an index from data names, or -1.
  Form coordinate(Ref index, std::int64_t extent);
  /// The same for an index that is known to be in range.
  Form position(Ref index, std::int64_t extent);
  /// The position that a Find or Bracket step gives.
  Form find(Step search);
  /// A guard that holds where `outer` does and 0 <= form < extent.
  int within(int outer, Form form, std::int64_t extent);

 private:
  [[nodiscard]] Form value_of(int step) const;
  Form digit(const Form& flat, std::int64_t divisor, std::int64_t extent, std::int64_t limit);
  bool divide_exactly(Form& dividend, std::int64_t divisor, Form& remainder) const;
  /// Rejoins neighbouring digits, so that reshaping consecutive memory costs no division.
  void simplify(Form& form);
  bool join_digits(Form& form);

  templates::Stage& steps_;
  const std::vector<templates::Dimension>& dimensions_;
  /// Steps by their hash.
  std::unordered_multimap<std::uint64_t, int> known_;
  /// For steps that appear in forms.
  std::map<int, Bounds> bounds_;
};

}  // namespace lanefuse::fusion
