#pragma once

// A work-item's place in its launch, and what it does together with its group and subgroup.

#include <concepts>
#include <cstdint>
#include <source_location>
#include <string_view>

#include <lanefuse/kernel/val.hpp>

namespace lanefuse {

namespace detail {

template <class T>
concept IdType = std::integral<T> && sizeof(T) >= 4;

}  // namespace detail

#define LANEFUSE_QUERY(name)                                                \
  template <detail::IdType T = std::int32_t>                                \
  Val<T> name(int dimension = 0) {                                          \
    return Val<T>(detail::recording::query(#name, dtype_of<T>, dimension)); \
  }

/// The item's index in the launch, offset included. It has 32 bits unless T asks for 64, and a
/// launch too large for that throws.
LANEFUSE_QUERY(global_id)
/// The launch's `global` extent.
LANEFUSE_QUERY(global_size)
/// The launch's `offset`.
LANEFUSE_QUERY(global_offset)
/// The item's index in its group.
LANEFUSE_QUERY(local_id)
/// The extent of a whole group, even in a last group that is partial.
LANEFUSE_QUERY(local_size)
/// The group's index in the launch.
LANEFUSE_QUERY(group_id)
/// The number of groups, a partial one included.
LANEFUSE_QUERY(group_count)
#undef LANEFUSE_QUERY

/// Subgroups cut a group's items, numbered with dimension 0 fastest, into runs of this many.
inline Int subgroup_size() { return Int(detail::recording::query("subgroup_size", int32, 0)); }
/// The subgroup's index in its group.
inline Int subgroup_id() { return Int(detail::recording::query("subgroup_id", int32, 0)); }
/// The item's index in its subgroup.
inline Int lane_id() { return Int(detail::recording::query("lane_id", int32, 0)); }

/// Waits for every item of the group that has not returned, and orders their accesses.
LANEFUSE_API void barrier(std::source_location place = std::source_location::current());

// Every item of a subgroup that has not returned must reach the same one of these together.

/// The `value` of lane `lane`, modulo the width. That of a missing lane is unspecified.
template <Element T>
Val<T> subgroup_shuffle(const Val<T>& value, const Int& lane,
                        std::source_location place = std::source_location::current()) {
  return Val<T>(
      detail::recording::exchange_lanes("shuffle", value.variable(), lane.variable(), place));
}

/// The `value` of the lane `distance` above this one, wrapping around.
template <Element T>
Val<T> subgroup_rotate(const Val<T>& value, const Int& distance,
                       std::source_location place = std::source_location::current()) {
  return Val<T>(
      detail::recording::exchange_lanes("rotate", value.variable(), distance.variable(), place));
}

/// Joins the values of the lanes that are there, and gives the result to each.
template <Element T>
Val<T> subgroup_reduce(const Val<T>& value, Combine combine = Combine::Add,
                       std::source_location place = std::source_location::current()) {
  return Val<T>(detail::recording::subgroup_reduce(combine, value.variable(), place));
}

/// Whether `condition` holds in any lane.
inline Bool subgroup_any(const Bool& condition,
                         std::source_location place = std::source_location::current()) {
  return subgroup_reduce(condition, Combine::Or, place);
}

/// Whether `condition` holds in every lane that is there.
inline Bool subgroup_all(const Bool& condition,
                         std::source_location place = std::source_location::current()) {
  return subgroup_reduce(condition, Combine::And, place);
}

/// Writes `text` to standard output, each {} standing for the next value; no line break is added.
/// It has appeared when the device has been synchronised, with the items in any order.
template <class... A>
  requires((detail::operand_type<A>.lanes > 0) && ...)
void print(std::string_view text, const A&... values) {
  detail::recording::print(text, {Val<detail::CommonType<A>>(values).variable()...});
}

}  // namespace lanefuse
