#pragma once

// Checks of arguments, made here so that messages name the user's call and not one within.

#include <optional>
#include <string>

#include <lanefuse/nn/layers.hpp>

#include "api/handles.hpp"

namespace lanefuse::nn {

using api::Call;

/// Dense, and floating.
Array floats(const Call& call, Array x);
/// Dense, and on the device of `beside`.
Array integers(const Call& call, Array x, std::string_view what, const Array& beside);
/// As it is, once it is known to hold something on the device of `beside`.
Array on_device_of(const Call& call, Array x, const Array& beside);
/// Checks a bias for as many outputs as `weight` has.
void check_bias(const Call& call, const std::optional<Array>& bias, const Array& weight);

void require_at_least(const Call& call, std::string_view what, std::int64_t value,
                      std::int64_t least);
void check_probability(const Call& call, double probability);

/// What keeps `arrays` from having exactly the names and shapes of `specs`, if anything.
std::optional<std::string> mismatch(const Weights& arrays, const WeightSpecs& specs);

}  // namespace lanefuse::nn
