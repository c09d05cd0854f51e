#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "sparse/host_pattern.hpp"
#include "sparse/segments.hpp"

namespace lanefuse::sparse {

using PatternRef = std::shared_ptr<const Pattern>;

/// Which entries of a matrix are stored, as evaluated arrays on a device. It never changes. Derived
/// tables are built on the host at their first use, by any thread, and kept.
class Pattern : public std::enable_shared_from_this<Pattern> {
 public:
  /// Use `make_pattern`.
  Pattern(const HostPattern& host, runtime::Context& context);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t entries() const { return columns_.shape()[0]; }
  [[nodiscard]] runtime::Context& context() const { return columns_.context(); }
  [[nodiscard]] const Value& row_starts() const { return row_starts_; }
  [[nodiscard]] const Value& columns() const { return columns_; }
  [[nodiscard]] HostPattern to_host() const;

  /// The row of each entry.
  [[nodiscard]] const Value& rows() const;
  [[nodiscard]] const Segments& segments() const;
  /// As `sparse::first_gaps`.
  [[nodiscard]] const Value& first_gaps() const;

  struct Transposed {
    PatternRef pattern;
    /// The number here of each of its entries.
    Value order;
  };
  [[nodiscard]] Transposed transposed() const;

  // `other` has the same shape and device.

  /// This pattern or `other`, where the result equals one of them.
  [[nodiscard]] PatternRef merged(Merge how, const PatternRef& other) const;
  /// As `sparse::locate`; absent if the patterns are equal.
  [[nodiscard]] std::optional<Value> numbers_in(const PatternRef& other) const;

 private:
  /// Refers only weakly to patterns that may refer back.
  struct Link {
    std::weak_ptr<const Pattern> target;
    PatternRef owned;
  };
  struct Relation {
    std::map<Merge, Link> merged;
    std::optional<std::optional<Value>> numbers;
  };

  Relation& relation(const PatternRef& other) const;

  Shape shape_;
  Value row_starts_;
  Value columns_;

  mutable std::mutex mutex_;
  mutable std::optional<Value> rows_;
  mutable std::optional<Segments> segments_;
  mutable std::optional<Value> first_gaps_;
  mutable Link transposed_;
  mutable std::optional<Value> transposed_order_;
  mutable std::map<std::weak_ptr<const Pattern>, Relation, std::owner_less<>> relations_;
};

inline PatternRef make_pattern(const HostPattern& host, runtime::Context& context) {
  return std::make_shared<const Pattern>(host, context);
}

}  // namespace lanefuse::sparse
