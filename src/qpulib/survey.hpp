#pragma once

#include <map>
#include <optional>
#include <set>

#include "qpulib/source.hpp"

namespace lanefuse::detail::qpu {

/// What holds for a value wherever the kernel uses it.
struct Facts {
  /// Its lanes may differ.
  bool varies = false;
  /// An address may have been read from a table.
  bool is_loaded = false;
  /// The parameters whose arrays an address may point into besides.
  std::set<std::uint32_t> parameters;

  /// The parameter of an address that can have no other source. Any other address carries the
  /// number of its array in the launch's list.
  [[nodiscard]] std::optional<std::uint32_t> sole_parameter() const;

  friend bool operator==(const Facts&, const Facts&) = default;
};

/// Finds the Facts of a kernel's values, and what it does with its arrays.
class Survey {
 public:
  explicit Survey(const Source& source);

  /// For a node of the source.
  [[nodiscard]] const Facts& of(const Tree& tree) const { return nodes_.at(tree.get()); }
  /// The sources of the addresses that are stored through.
  [[nodiscard]] const Facts& written() const { return written_; }
  /// The sources of those that are followed through the launch's list, if there are any.
  [[nodiscard]] const std::optional<Facts>& listed() const { return listed_; }

 private:
  void visit(const std::vector<Statement>& statements, bool is_masked);
  const Facts& visit(const Tree& tree);
  void note_access(const Facts& address);

  std::vector<Facts> variables_;
  std::map<const Node*, Facts> nodes_;
  Facts written_;
  std::optional<Facts> listed_;
};

}  // namespace lanefuse::detail::qpu
