// Runs the example programs on three well-separated clouds of points.

#include <array>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lanefuse/lanefuse.hpp>

#include "programs.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

constexpr int rows = 300;
constexpr std::array<std::array<double, 2>, 3> centres = {{{100, 0}, {108, 0}, {104, 8}}};
constexpr std::array<double, 3> classes = {-1, 2, 7};

class DenseExamples : public testing::Test {
 protected:
  DenseExamples() {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> noise(-1, 1);
    std::string table = "name;x;kind;y\n";
    for (int row = 0; row < rows; ++row) {
      for (const double centre : centres[row % 3]) points_.push_back(centre + noise(random));
      labels_.push_back(classes[row % 3]);
      table += fmt::format("p{};{};{};{}\n", row, points_[2 * row], labels_.back(), points_.back());
    }
    write_file(scratch_.file("table.csv"), table);
    save(scratch_.file("x.npy"), asarray(points_, {rows, 2}));
    save(scratch_.file("y.csv"), asarray(labels_));
  }

  std::string run(const std::string& command, int expected_status = 0) {
    return run_example(scratch_, command, expected_status);
  }

  std::vector<double> saved(const std::string& name) {
    return load(scratch_.file(name)).to_vector<double>();
  }

  void expect_weights_separate_the_classes(const std::string& name) {
    const std::vector<double> weights = saved(name);
    ASSERT_EQ(weights.size(), 9);
    for (int row = 0; row < rows; ++row) {
      std::array<double, 3> scores = {};
      for (int c = 0; c < 3; ++c) {
        scores[c] =
            points_[2 * row] * weights[c] + points_[2 * row + 1] * weights[3 + c] + weights[6 + c];
      }
      ASSERT_EQ(std::ranges::max_element(scores) - scores.begin(), row % 3) << "row " << row;
    }
  }

  ScratchDirectory scratch_;
  std::vector<double> points_;
  std::vector<double> labels_;
};

TEST_F(DenseExamples, LogisticRegressionLearnsFromColumnsOfATable) {
  EXPECT_THAT(run("logistic_regression table.csv --columns x,3 --label-column kind --weights w.csv "
                  "--predictions p.npy"),
              HasSubstr("held-out accuracy: 100.00%"));
  expect_weights_separate_the_classes("w.csv");
  EXPECT_EQ(saved("p.npy"), labels_);
}

TEST_F(DenseExamples, SvmLearnsFromTwoFilesOrOne) {
  EXPECT_THAT(run("l2_svm x.npy --labels y.csv --weights w.npy"),
              HasSubstr("held-out accuracy: 100.00%"));
  expect_weights_separate_the_classes("w.npy");
  save(scratch_.file("both.npy"),
       concat({asarray(labels_, {rows, 1}), asarray(points_, {rows, 2})}, 1));
  run("l2_svm both.npy --label-column 0 --weights again.npy");
  EXPECT_EQ(saved("again.npy"), saved("w.npy"));
}

TEST_F(DenseExamples, HeldOutRowsAreNotLearnt) {
  // With a feature for each row, any labels that it sees can be learnt by heart.
  save(scratch_.file("unique.npy"), eye(rows, uint8));
  const std::string output = run("logistic_regression unique.npy --labels y.csv");
  EXPECT_THAT(output, HasSubstr("training accuracy: 100.00%"));
  EXPECT_THAT(output, testing::ContainsRegex("held-out accuracy: [1-4][0-9]\\."));
}

TEST_F(DenseExamples, KmeansFindsTheClouds) {
  EXPECT_THAT(run("kmeans x.npy -k 3 --labels y.csv --centres c.csv --assignments a.csv"),
              HasSubstr("held-out accuracy: 100.00%"));
  const std::vector<double> found = saved("c.csv");
  const std::vector<double> assignments = saved("a.csv");
  ASSERT_EQ(assignments.size(), rows);
  for (int row = 0; row < rows; ++row) {
    const auto cluster = static_cast<std::size_t>(assignments[row]);
    ASSERT_NEAR(found.at(2 * cluster), centres[row % 3][0], 0.2);
    ASSERT_NEAR(found.at(2 * cluster + 1), centres[row % 3][1], 0.2);
  }
}

TEST_F(DenseExamples, KmeansAveragesOnlyTheTrainingRows) {
  // Each row has a feature to itself, so the one centre shows which rows it counted.
  save(scratch_.file("unique.npy"), eye(10, uint8));
  run("kmeans unique.npy -k 1 --centres c.npy");
  const std::vector<double> centre = saved("c.npy");
  EXPECT_EQ(std::ranges::count(centre, 0.125), 8);
  EXPECT_EQ(std::ranges::count(centre, 0), 2);
}

TEST_F(DenseExamples, SparseFilesGiveWhatDenseOnesDo) {
  // Each class has a third of the features to itself, and each row lacks some of those.
  std::vector<double> counts;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < 12; ++column) {
      const bool is_stored = column % 3 == row % 3 && (row / 3 + column) % 5 != 0;
      counts.push_back(is_stored ? 4 + (row + column) % 2 : 0);
    }
  }
  const Array table = concat({asarray(counts, {rows, 12}), asarray(labels_, {rows, 1})}, 1);
  for (const auto& [type, labels] : {std::pair{float64, "--label-column 12"},
                                     {int64, "--labels y.csv --columns 0,1,2,3,4,5,6,7,8"}}) {
    save(scratch_.file("counts.npy"), table.astype(type));
    save(scratch_.file("counts.mtx"), to_csr(table.astype(type)));
    for (const char* program :
         {"logistic_regression --weights", "l2_svm --weights", "kmeans -k 3 --centres"}) {
      run(fmt::format("{} dense.npy counts.npy {}", program, labels));
      EXPECT_THAT(run(fmt::format("{} sparse.npy counts.mtx {}", program, labels)),
                  HasSubstr("held-out accuracy: 100.00%"));
      EXPECT_THAT(saved("sparse.npy"),
                  testing::Pointwise(testing::DoubleNear(1e-3), saved("dense.npy")))
          << program << " " << labels;
    }
  }
}

TEST_F(DenseExamples, ALabelColumnLeavesAHugeMatrixSparse) {
  // Stored densely it would take a terabyte. The columns beside the label give it away.
  std::string text = "%%MatrixMarket matrix coordinate pattern general\n500000 500000 750000\n";
  for (int row = 1; row < 500000; row += 2) {
    text += fmt::format("{0} 1\n{1} 2\n{1} 3\n", row, row + 1);
  }
  write_file(scratch_.file("huge.mtx"), text);
  EXPECT_THAT(
      run("l2_svm huge.mtx --label-column 1 --steps 2"),
      testing::AllOf(HasSubstr("499999 features"), HasSubstr("held-out accuracy: 100.00%")));
}

TEST_F(DenseExamples, MistakesAreExplained) {
  write_file(scratch_.file("gap.csv"), "1,2\n3,\n5,6\n");
  EXPECT_THAT(run("kmeans --help"), HasSubstr("--clusters"));
  EXPECT_THAT(run("kmeans x.npy --centres c.xlsx", 2), HasSubstr(".npy"));
  EXPECT_THAT(run("kmeans x.npy -k 1000", 1), HasSubstr("240 training rows"));
  EXPECT_THAT(run("kmeans gap.csv", 1), HasSubstr("row 1 of gap.csv"));
  EXPECT_THAT(run("l2_svm x.npy", 1), HasSubstr("--labels"));
  EXPECT_THAT(run("l2_svm x.npy --labels gap.csv", 1), HasSubstr("300 rows"));
  EXPECT_THAT(run("l2_svm table.csv --label-column kind", 1), HasSubstr("'p0' is not a number"));
}

}  // namespace
}  // namespace lanefuse::test
