// Times the planner on graphs of growing size. `explain` plans afresh each time, and runs nothing.

#include <iostream>

#include <fmt/core.h>
#include <lanefuse/lanefuse.hpp>

#include "timing.hpp"

namespace lf = lanefuse;
using lf::Array;

namespace {

const lf::ReduceOptions each_row{.axes = {1}, .keepdims = true};

struct Family {
  const char* name;
  /// How many array operations `extend` adds.
  int operations;
  Array (*extend)(const Array& state, const Array& x);
};

const Family families[] = {
    {"element-wise", 4, [](const Array& h, const Array& x) { return lf::tanh(h * x + 0.5) - x; }},
    {"softmax layers", 6,
     [](const Array& h, const Array& x) {
       const Array odds = lf::exp(h - lf::max(h, each_row));
       return odds / lf::sum(odds, each_row) + x;
     }},
    {"rows and columns", 5,
     [](const Array& h, const Array& x) {
       return (h - lf::max(h, {.axes = {0}})) / lf::sum(h, each_row) * x;
     }},
    {"thin products", 7, [](const Array& h, const Array& x) {
       const Array scores = lf::sigmoid(lf::matmul(h, x[0]));
       return h + lf::matmul(x.T(), scores) * 0.1;
     }}};

double milliseconds_to_plan(const Family& family, int operations, const Array& x) {
  // Unlike a user's, this graph must not evaluate itself as it grows, so it is many short chains.
  constexpr int longest_chain = 1000;
  bench::Arrays roots;
  for (int made = 0; made < operations; made += family.operations) {
    if (made / longest_chain == std::ssize(roots)) roots.push_back(x + made);
    roots.back() = family.extend(roots.back(), x);
  }
  const bench::Call plan = [&] {
    lf::explain(roots);
    return bench::Arrays{};
  };
  return 1e3 * bench::median_seconds(x.device(), plan, 0.02);
}

}  // namespace

int main() {
  try {
    const Array x = lf::random::uniform(lf::random::key(0), {4096, 100});
    lf::eval(x);
    fmt::print("Milliseconds to plan, for {}\n{:18}{:>8}{:>8}{:>8}{:>8}\n", x.device().name(),
               "operations", 250, 1000, 4000, 10000);
    for (const Family& family : families) {
      fmt::print("{:18}", family.name);
      for (const int operations : {250, 1000, 4000, 10000})
        fmt::print("{:8.1f}", milliseconds_to_plan(family, operations, x));
      fmt::print("\n");
    }
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
