#pragma once

// All of Lanefuse, but for qpulib.hpp, which defines macros.

#include <lanefuse/array.hpp>
#include <lanefuse/buffer.hpp>
#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/device.hpp>
#include <lanefuse/dtype.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/error.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/exchange.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/histogram.hpp>
#include <lanefuse/indexing.hpp>
#include <lanefuse/interop.hpp>
#include <lanefuse/interruption.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/kernel.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/monoid.hpp>
#include <lanefuse/nn.hpp>
#include <lanefuse/program.hpp>
#include <lanefuse/random.hpp>
#include <lanefuse/reduce_by_index.hpp>
#include <lanefuse/reduction.hpp>
#include <lanefuse/sets.hpp>
#include <lanefuse/sorting.hpp>
#include <lanefuse/sparse.hpp>
#include <lanefuse/system.hpp>
#include <lanefuse/vc4.hpp>
