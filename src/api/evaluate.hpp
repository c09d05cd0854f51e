#pragma once

#include <span>

#include "api/handles.hpp"
#include "fusion/options.hpp"

namespace lanefuse::api {

/// Marks this thread as inside a function that is being traced.
class Tracing {
 public:
  Tracing();
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing();

  static bool is_active();
};

/// Marks this thread as taking a gradient. Reads work, but nothing evaluates of itself, and
/// compiled functions run inline so that their operations are recorded.
class Differentiating {
 public:
  Differentiating();
  Differentiating(const Differentiating&) = delete;
  Differentiating& operator=(const Differentiating&) = delete;
  ~Differentiating();

  static bool is_active();
};

/// This thread's.
fusion::Options current_options();

/// The roots share a device.
void evaluate(const Call& call, std::span<const Value> roots);

/// Evaluates a value for reading, which a trace may not do.
void evaluate_for_read(const Call& call, const Value& value);
/// Gives memory that holds the elements densely, converted to `type`.
graph::Storage dense_storage(const Call& call, const Value& value, DType type);
void read_elements(const Call& call, const Value& value, DType type, void* to);

/// Uninitialised memory for an array, with errors that name the call.
graph::Storage allocate_dense(const Call& call, const Shape& shape, DType type,
                              runtime::Context& context);
/// The bytes of `count` elements of dense storage, from element `first` on.
backend::Range range_of(const graph::Storage& storage, DType type, std::int64_t first,
                        std::int64_t count);

}  // namespace lanefuse::api
