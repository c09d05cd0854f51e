#pragma once

// The checks that C++ kernels make at compile time, made at run time for those of a Program.

#include <span>

#include <lanefuse/program/arguments.hpp>

#include "api/launcher.hpp"

namespace lanefuse::api {

KernelParameter describe(const ir::Parameter& parameter);

/// Throws an InvalidArgument with the bare reason, which names the parameter.
void bind_checked(const Launcher& kernel, std::span<const KernelArgument> arguments,
                  BoundArguments& bound);

}  // namespace lanefuse::api
