#include "harness/errors.hpp"
#include "harness/scratch.hpp"
#include "operands.hpp"

namespace lanefuse::test {
namespace {

class MatrixMarket : public testing::Test {
 protected:
  Array read(const std::string& text, const LoadOptions& options = {}) {
    write_file(path_, "%%MatrixMarket matrix " + text);
    return load(path_, options);
  }

  void expect_refused(const std::string& text, int line, const std::string& cause) {
    expect_error<IoError>([&] { read(text); }, {path_ + ":" + std::to_string(line) + ":", cause});
  }

  ScratchDirectory scratch_;
  std::string path_ = scratch_.file("ratings.mtx");
};

TEST_F(MatrixMarket, ReadsEachKind) {
  const Array general =
      read("coordinate real general\r\n% note\r\n\r\n2 3 3\r\n2 3 1.5\r\n1\t1 -2e1\r\n 2 3 +1");
  EXPECT_EQ(general.nnz(), 2);
  EXPECT_EQ(general.dtype(), float64);
  EXPECT_TRUE(holds(general, {2, 3}, {-20, 0, 0, 0, 0, 2.5}));
  EXPECT_TRUE(holds(read("coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"), {2, 2}, {1, 1, 1, 0}));
  EXPECT_TRUE(
      holds(read("Coordinate INTEGER skew-symmetric\n2 2 1\n2 1 7\n"), {2, 2}, {0, -7, 7, 0}));
  EXPECT_TRUE(holds(read("coordinate real general\n1 2 0\n"), {1, 2}, {0, 0}));
  EXPECT_TRUE(holds(read("array real general\n2 2\n1\n2\n3\n4\n"), {2, 2}, {1, 3, 2, 4}));
  EXPECT_TRUE(holds(read("array integer symmetric\n2 2\n1\n2\n3\n"), {2, 2}, {1, 2, 2, 3}));
  EXPECT_TRUE(holds(read("array real skew-symmetric\n2 2\n5\n"), {2, 2}, {0, -5, 5, 0}));
  EXPECT_TRUE(holds(read("array real hermitian\n2 2\n1\n2\n3\n"), {2, 2}, {1, 2, 2, 3}));
  save(path_, read("array unsigned-integer general\n1 1\n18446744073709551615\n"));
  EXPECT_EQ(load(path_).item<std::uint64_t>(), UINT64_MAX);
}

TEST_F(MatrixMarket, ASelectionStaysSparse) {
  const Array part = read("coordinate integer general\n3 3 3\n1 1 1\n2 3 2\n3 1 3\n",
                          {.dtype = float32, .columns = {-1, 0}, .rows = {1, 3}});
  EXPECT_TRUE(part.is_sparse());
  EXPECT_EQ(part.dtype(), float32);
  EXPECT_TRUE(holds(part, {2, 2}, {2, 0, 0, 3}));
}

TEST_F(MatrixMarket, RefusesMalformedFilesWithTheLine) {
  const std::string header = "coordinate real general\n";
  expect_refused("coordinate complex general\n", 1, "complex");
  expect_refused(header, 1, "ends before");
  expect_refused(header + "2 2\n", 2, "2 fields");
  expect_refused(header + "2 -2 0\n", 2, "negative");
  expect_refused(header + "2 2 1\n3 1 1\n", 3, "row 3 is out of range");
  expect_refused(header + "2 2 1\n1 0 1\n", 3, "column 0 is out of range");
  expect_refused(header + "2 2 1\n1 1 1,5\n", 3, "'1,5'");
  expect_refused(header + "2 2 1\n1 1\n", 3, "row, column and value");
  expect_refused(header + "2 2 9000000000000000\n1 1 1\n", 3, "ends after 1 entries");
  expect_refused(header + "2 2 1\n1 1 1\n2 2 1\n", 4, "more entries");
  expect_refused("coordinate integer general\n1 1 1\n1 1 0.5\n", 3, "whole number");
  expect_refused("coordinate real symmetric\n2 3 0\n", 2, "not square");
  expect_refused("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", 4, "both");
  expect_refused("array real general\n1000000 1000000\n1\n", 3, "ends after 1 entries");
  expect_error<OutOfMemory>([&] { read(header + "9000000000000 1 0\n"); }, {"too many"});
}

TEST_F(MatrixMarket, SavedMatricesLoadExactly) {
  const HostArray host = (sparse_twin(random_sparse(7, 5, 0.4, 1), default_device()) / 3).host;
  for (const Array& x :
       {sparse_twin(host, default_device()).array, host.upload(float64, default_device())}) {
    save(path_, x);
    EXPECT_EQ(load(path_).is_sparse(), x.is_sparse());
    EXPECT_TRUE(matches(load(path_), host));
  }
}

}  // namespace
}  // namespace lanefuse::test
