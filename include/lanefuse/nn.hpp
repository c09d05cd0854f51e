#pragma once

// Neural networks, composed from array operations and trained with `value_and_grad`.

#include <lanefuse/nn/functions.hpp>
#include <lanefuse/nn/layers.hpp>
#include <lanefuse/nn/optimisers.hpp>
