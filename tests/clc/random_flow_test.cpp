// Random nests of loops, switches and gotos. Each is written twice: as OpenCL C, and as a flat list
// of steps and jumps that the test runs for itself.

#include <random>

#include <gmock/gmock.h>

#include "clc/opencl.hpp"
#include "harness/effort.hpp"

namespace lanefuse::test {
namespace {

/// Every test of the program uses some up, and fails when there is none, so it ends.
constexpr int fuel = 40;
constexpr int labels = 5;

class RandomFlow {
 public:
  explicit RandomFlow(int seed) : dice_(seed), places_(labels, -1) {
    statements(4, {});
    for (int label = 0; label < labels; ++label) place_label(label);
  }

  [[nodiscard]] std::string source() const {
    return fmt::format(
        "#define MIX(n) (h = h * 31 + n)\n#define TEST(n) (--fuel > 0 && (MIX(1) >> 3) % n != 0)\n"
        "uint f(uint h) {{ int fuel = {};\n{} return h; }}\n"
        "kernel void k(global uint* out) {{ out[get_global_id(0)] = f(get_global_id(0)); }}",
        fuel, text_);
  }

  [[nodiscard]] std::uint32_t run(std::uint32_t h) const {
    int left = fuel;
    for (std::size_t at = 0; at < steps_.size();) {
      const auto [kind, number, target] = steps_[at++];
      if (kind == Mix) h = h * 31 + number;
      const bool jumps = kind == Jump || (kind == Case && (h >> 2) % 4 == number) ||
                         (kind == Unless && !(--left > 0 && ((h = h * 31 + 1) >> 3) % number != 0));
      if (jumps) at = places_[target];
    }
    return h;
  }

 private:
  enum Kind { Mix, Jump, Unless, Case };
  struct Step {
    Kind kind;
    std::uint32_t number;
    int target;
  };
  /// Where break and continue go.
  struct Context {
    int out = -1;
    int next = -1;
  };

  int below(int bound) { return static_cast<int>(dice_() % bound); }
  int new_place() { return places_.push_back(-1), static_cast<int>(places_.size()) - 1; }
  void here(int place) { places_[place] = static_cast<int>(steps_.size()); }
  void jump(int place) { steps_.push_back({Jump, 0, place}); }

  void place_label(int label) {
    if (places_[label] >= 0) return;
    text_ += fmt::format("l{}:;\n", label);
    here(label);
  }

  void mix() {
    const std::uint32_t number = below(1000);
    text_ += fmt::format("MIX({})", number);
    steps_.push_back({Mix, number, 0});
  }

  void test(const char* before, int otherwise, const char* after) {
    const std::uint32_t odds = 2 + below(2);
    text_ += fmt::format("{}TEST({}){}", before, odds, after);
    steps_.push_back({Unless, odds, otherwise});
  }

  void statements(int depth, Context context) {
    text_ += "{\n";
    for (int count = 1 + below(3); count > 0; --count) {
      if (below(5) == 0) place_label(below(labels));
      mix();
      text_ += ";\n";
      depth > 0 && below(3) != 0 ? construct(depth - 1, context) : leave(context);
    }
    text_ += "}\n";
  }

  void leave(Context context) {
    const int stay = new_place();
    const int label = below(labels);
    const int how = below(4);
    test("if (", stay, ") ");
    const int target = how == 0 && context.out >= 0    ? context.out
                       : how == 1 && context.next >= 0 ? context.next
                                                       : label;
    text_ += target == label ? fmt::format("goto l{};\n", label)
             : how == 0      ? "break;\n"
                             : "continue;\n";
    jump(target);
    here(stay);
  }

  void construct(int depth, Context context) {
    const int top = new_place();
    const int middle = new_place();
    const int end = new_place();
    here(top);
    switch (below(5)) {
      case 0:
        test("while (", end, ")");
        statements(depth, {end, top});
        jump(top);
        break;
      case 1:
        text_ += "do ";
        statements(depth, {end, middle});
        here(middle);
        test("while (", end, ");\n");
        jump(top);
        break;
      case 2: choice(depth, {end, context.next}); break;
      default:
        test("if (", middle, ")");
        statements(depth, context);
        jump(end);
        text_ += "else ";
        here(middle);
        statements(depth, context);
    }
    here(end);
  }

  void choice(int depth, Context context) {
    const std::array cases = {new_place(), new_place(), new_place()};
    const int fallback = below(4);
    for (int k = 0; k < 3; ++k) {
      if (k != fallback) steps_.push_back({Case, static_cast<std::uint32_t>(k), cases[k]});
    }
    jump(fallback < 3 ? cases[fallback] : context.out);
    text_ += "switch ((h >> 2) % 4) {\n";
    for (int k = 0; k < 3; ++k) {
      text_ += k == fallback ? "default: " : fmt::format("case {}: ", k);
      here(cases[k]);
      statements(depth / 2, context);
    }
    text_ += "}\n";
  }

  std::mt19937 dice_;
  std::string text_;
  std::vector<Step> steps_;
  /// The first are the labels of gotos.
  std::vector<int> places_;
};

using RandomControlFlow = WithOpenCl;
LANEFUSE_ON_EACH_DEVICE(RandomControlFlow);

TEST_P(RandomControlFlow, TakesTheSamePathsAsItsFlatForm) {
  constexpr int items = 37;
  for (int seed = 0, left = effort(12, 200); left > 0; ++seed) {
    ASSERT_LT(seed, 5000) << "nearly all were refused";
    const RandomFlow flow(seed);
    std::vector<std::uint32_t> expected(items);
    for (int x = 0; x < items; ++x) expected[x] = flow.run(x);
    try {
      ASSERT_EQ(results<std::uint32_t>(flow.source(), items, {.global = {items}}), expected)
          << flow.source();
      --left;
    } catch (const CompileError& error) {
      ASSERT_THAT(error.what(), testing::HasSubstr("irreducible"));
    }
  }
}

}  // namespace
}  // namespace lanefuse::test
