#include "sparse/pattern.hpp"

#include <algorithm>

namespace lanefuse::sparse {

Pattern::Pattern(const HostPattern& host, runtime::Context& context) : shape_(host.shape) {
  const DType type = index_type(std::max({shape_[0], shape_[1], host.row_starts.back()}));
  row_starts_ = upload(host.row_starts, type, context);
  columns_ = upload(host.columns, type, context);
}

HostPattern Pattern::to_host() const { return {shape_, download(row_starts_), download(columns_)}; }

const Value& Pattern::rows() const {
  const std::scoped_lock lock(mutex_);
  if (!rows_) rows_ = upload(rows_of_entries(download(row_starts_)), columns_.dtype(), context());
  return *rows_;
}

const Segments& Pattern::segments() const {
  const std::scoped_lock lock(mutex_);
  if (!segments_) segments_.emplace(download(row_starts_), context());
  return *segments_;
}

const Value& Pattern::first_gaps() const {
  const std::scoped_lock lock(mutex_);
  if (!first_gaps_)
    first_gaps_ = upload(sparse::first_gaps(to_host()), columns_.dtype(), context());
  return *first_gaps_;
}

Pattern::Transposed Pattern::transposed() const {
  const std::scoped_lock lock(mutex_);
  PatternRef pattern = transposed_.target.lock();
  if (pattern && transposed_order_) return {std::move(pattern), *transposed_order_};
  require_room_for_rows({"transpose"}, shape_[1], context());
  const Assembly swapped =
      assemble({shape_[1], shape_[0]}, download(columns_), rows_of_entries(download(row_starts_)));
  transposed_order_ = upload(swapped.order, columns_.dtype(), context());
  if (!pattern) {
    pattern = make_pattern(swapped.pattern, context());
    pattern->transposed_.target = weak_from_this();
    transposed_ = {pattern, pattern};
  }
  return {std::move(pattern), *transposed_order_};
}

Pattern::Relation& Pattern::relation(const PatternRef& other) const {
  std::erase_if(relations_, [](const auto& known) { return known.first.expired(); });
  return relations_[other];
}

PatternRef Pattern::merged(Merge how, const PatternRef& other) const {
  if (other.get() == this) return other;
  const std::scoped_lock lock(mutex_);
  Link& link = relation(other).merged[how];
  if (PatternRef known = link.target.lock()) return known;
  const HostPattern host = merge(how, to_host(), other->to_host());
  if (host.row_starts.back() == entries()) {
    link.target = weak_from_this();
  } else if (host.row_starts.back() == other->entries()) {
    link.target = other;
  } else {
    link.target = link.owned = make_pattern(host, context());
  }
  return link.target.lock();
}

std::optional<Value> Pattern::numbers_in(const PatternRef& other) const {
  if (other.get() == this) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  auto& known = relation(other).numbers;
  if (!known) {
    const Indices numbers = locate(to_host(), other->to_host());
    const bool are_equal =
        entries() == other->entries() && std::ranges::count(numbers, other->entries()) == 0;
    known.emplace(are_equal ? std::optional<Value>()
                            : upload(numbers, other->columns().dtype(), context()));
  }
  return *known;
}

}  // namespace lanefuse::sparse
