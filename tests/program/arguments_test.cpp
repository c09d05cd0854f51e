#include <lanefuse/program.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"

namespace lanefuse::test {
namespace {

using testing::ElementsAre;
using Kind = KernelParameter::Kind;

struct Pair {
  int count;
  float weight;
};

constexpr std::string_view kernels = R"(lanefuse.ir 1
function "values"(
  %out: ptr.global buffer name="out" pointee=f32x4
  %small: i8 scalar name="small"
  %three: f32x3 scalar name="three"
) {
  %wide: f32 = cast %small
  %all: f32x4 = splat %wide
  store %out, %all align=16
  store %out, %three align=16
  return
}
function "structs"(
  %pairs: ptr.global buffer name="pairs" bytes=8
  %pair: ptr.constant bytes name="pair" bytes=8
  %shared: ptr.local local name="shared" pointee=i32
) {
  %given: i32x2 = load %pair align=4
  store %shared, %given align=4
  %kept: i32x2 = load %shared align=4
  %one: i32 = const 1
  %second: ptr.global = ptr_add %pairs, %one scale=8
  store %second, %kept align=4
  return
}
function "is_null"(
  %maybe: ptr.global buffer name="maybe" pointee=i32 read_only
  %out: ptr.global buffer name="out" pointee=bool
) {
  %null: ptr.global = const null
  %same: bool = eq %maybe, %null
  store %out, %same align=1
  return
}
)";

class Arguments : public OnEachDevice {
 protected:
  template <class... Given>
  void launch(std::string_view name, const Given&... arguments) const {
    program_.kernel(name).launch(device(), {.global = 1}, arguments...);
  }

  template <class Exception = TypeError, class... Given>
  void expect_refusal(const std::string& message, std::string_view name,
                      const Given&... arguments) const {
    expect_error<Exception>([&] { launch(name, arguments...); },
                            {"arguments_test.cpp", "cannot launch", message});
  }

 private:
  Program program_ = Program::from_ir(kernels);
};
LANEFUSE_ON_EACH_DEVICE(Arguments);

TEST_P(Arguments, NumbersAndVectorsAreConverted) {
  const Buffer<float> out(device(), 4);
  launch("values", out, std::int64_t{-128}, Vec<int, 3>{1, 2, 3});
  EXPECT_THAT(out.to_vector(), ElementsAre(1, 2, 3, -128));
  launch("values", reinterpret<Vec<float, 4>>(out), 5U, std::vector<Scalar>{0.5, 2, true});
  EXPECT_THAT(out.to_vector(), ElementsAre(0.5, 2, 1, 5));
}

TEST_P(Arguments, RawBytesSuitAnyValueOfTheirSize) {
  const auto raw = [](const auto& values) {
    return KernelArgument::from_bytes(std::as_bytes(std::span(values)));
  };
  const Buffer<float> out(device(), 4);
  const std::array<std::int8_t, 1> small = {-3};
  launch("values", out, raw(small), raw(std::array{1.0F, 2.0F, 3.0F, 99.0F}));
  EXPECT_THAT(out.to_vector(), ElementsAre(1, 2, 3, -3));
  expect_refusal("'three' takes a vector of 3 x float32, and was given 8 bytes", "values", out,
                 raw(small), raw(std::array{1.0F, 2.0F}));
}

TEST_P(Arguments, StructsGoByValueAndInBuffers) {
  const Buffer pairs = struct_buffer(device(), std::vector<Pair>{{1, 0.5F}, {2, 1.5F}});
  launch("structs", pairs, Pair{7, 2.5F}, local_memory(8));
  const std::vector<Pair> read = read_structs<Pair>(pairs);
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(std::pair(read[0].count, read[0].weight), std::pair(1, 0.5F));
  EXPECT_EQ(std::pair(read[1].count, read[1].weight), std::pair(7, 2.5F));
  expect_error<InvalidArgument>([&] { read_structs<Pair>(pairs.slice(0, 12)); }, {"whole number"});
  expect_error<InvalidArgument>([&] { reinterpret<int>(pairs.slice(2, 8)); }, {"multiple of 4"});
}

TEST_P(Arguments, NullStandsForABuffer) {
  const Buffer<bool> out(device(), 2);
  launch("is_null", nullptr, out);
  launch("is_null", Buffer<int>(device(), 1), out.slice(1, 1));
  EXPECT_THAT(out.to_vector(), ElementsAre(true, false));
}

TEST_P(Arguments, AWrongOneNamesItsParameter) {
  const Buffer<float> out(device(), 8);
  const Vec<float, 3> three = {};
  expect_refusal<InvalidArgument>(
      "3 arguments (out, small, three), and was given 2; 'three' needs a vector of 3 x float32",
      "values", out, 1);
  expect_refusal<InvalidArgument>("and was given 4", "values", out, 1, three, 1);
  expect_refusal<OverflowError>("128 does not fit 'small'", "values", out, 128, three);
  expect_refusal("'small' is int8, and was given the floating value 2", "values", out, 2.0, three);
  expect_refusal("'small' takes a number of type int8, and was given a buffer", "values", out, out,
                 three);
  expect_refusal("'small' takes a number of type int8, and was given a null", "values", out,
                 nullptr, three);
  expect_refusal("'three' takes a vector of 3 x float32, and was given a vector of 4", "values",
                 out, 1, Vec<float, 4>{});
  expect_refusal("'out' takes a buffer of 4 x float32, and was given a number", "values", 0, 1,
                 three);
  expect_refusal("'out' takes a buffer of 4 x float32, and was given a buffer of int32", "values",
                 reinterpret<int>(out), 1, three);
  expect_refusal("'out' takes a buffer of 4 x float32, and was given a list", "values",
                 std::vector{out}, 1, three);
  expect_refusal("use Vec<T, 4>", "values", Buffer<Vec<float, 3>>(device(), 4), 1, three);
  expect_refusal("'pair' takes a struct of 8 bytes, and was given a struct of 12", "structs", out,
                 std::array{1, 2, 3}, local_memory(8));
  expect_refusal("'shared' takes local memory for int32, and was given a number", "structs", out,
                 Pair{}, 8);
  expect_refusal<InvalidArgument>("'shared' cannot have -8 bytes", "structs", out, Pair{},
                                  local_memory(-8));
}

TEST_P(Arguments, MisalignedSlicesAreRefused) {
  const Buffer<float> out(device(), 8);
  expect_refusal<InvalidArgument>(
      "'out' takes a buffer of 4 x float32, which must start at a "
      "multiple of 16 bytes, and this one is 4 past",
      "values", out.slice(1, 4), 1, Vec<float, 3>{});
  expect_refusal<InvalidArgument>("multiple of 4 bytes", "structs",
                                  reinterpret<std::uint8_t>(out).slice(2, 16), Pair{},
                                  local_memory(8));
  launch("values", out.slice(4, 4), 1, Vec<float, 3>{});
  launch("structs", out.slice(1, 4), Pair{0, 9}, local_memory(8));
  EXPECT_THAT(out.to_vector(), ElementsAre(0, 0, 0, 0, 9, 0, 0, 1));
}

TEST(Parameters, AreDescribed) {
  const Program program = Program::from_ir(kernels);
  const auto facts = [&](std::string_view kernel, int index) {
    const KernelParameter p = program.kernel(kernel).parameters().at(index);
    return std::tuple(p.name, p.kind, p.dtype, p.lanes, p.bytes, p.read_only);
  };
  EXPECT_EQ(facts("values", 0), std::tuple("out", Kind::Buffer, float32, 4, 16, false));
  EXPECT_EQ(facts("values", 2), std::tuple("three", Kind::Value, float32, 3, 12, false));
  EXPECT_EQ(facts("structs", 0), std::tuple("pairs", Kind::Buffer, std::nullopt, 1, 8, false));
  EXPECT_EQ(facts("structs", 1), std::tuple("pair", Kind::Struct, std::nullopt, 1, 8, true));
  EXPECT_EQ(facts("structs", 2), std::tuple("shared", Kind::LocalMemory, int32, 1, 4, false));
  EXPECT_EQ(facts("is_null", 0), std::tuple("maybe", Kind::Buffer, int32, 1, 4, true));
}

}  // namespace
}  // namespace lanefuse::test
