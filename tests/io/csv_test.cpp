#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

const double missing = std::nan("");

class Csv : public OnEachDevice {
 protected:
  Array read(std::string_view text, LoadOptions options = {}) {
    write_file(path_, text);
    options.device = device();
    return load(path_, options);
  }

  void expect_refused(std::string_view text, std::initializer_list<std::string> parts,
                      const LoadOptions& options = {}) {
    SCOPED_TRACE(text);
    expect_error<IoError>([&] { read(text, options); }, parts);
  }

  ScratchDirectory scratch_;
  std::string path_ = scratch_.file("table.CSV");
};

TEST_P(Csv, ReadsOneTableHoweverItWasSaved) {
  for (const std::string_view text : {
           "1.5,-2\n3000,4\n",
           "a,b\r\n1.5,-2\r\n3e3,+4",
           "a,b\r1.5,-2\r3000,4\r",
           "\ufeff1.5\t-2\n3000\t4\n",
           "a;b\n1,5;-2\n3.000;4\n",
           "1,5;-2\n3000;4\n",
           "a;b\n1.5;\u22122\n3000;4\n",
           "\"a, \"\"x\"\"\",\"b\nc\"\n\"1,5\",\"-2\"\n3000,4\n",
           "a,b\n 1.5 , -2 \n\"3,000.0\",4\n",
           "Report of 2024\n,\na,b\n\n1.5,-2\n\n3000,4\n\n,\n",
           "Report;\nExported;today\n;\na;b\n1,5;-2\n3000;4\n",
           "Report\n1.5,-2\n3000,4\n",
           "Report,\n,\n1.5,-2\n3000,4\n",
           "Report;\r\n;\r\nMarch;\r\n;\r\n1,5;-2\r\n3000;4\r\n",
           "a,b,\n1.5,-2,\n3000,4,\n",
           "a|b\n1.5|-2\n3000|4\n",
           "# a b\n1.5e+00 -2.0e+00\n3.0e+03 4.0e+00\n",
           "   a   b\n 1.5  -2\n3000   4\n",
           "sep=|\na|b\n1.5|-2\n3000|4\n",
           "# a,b\n1.5,-2\n# a remark\n3000,4\n",
       }) {
    SCOPED_TRACE(text);
    const Array table = read(text);
    EXPECT_EQ(table.dtype(), widest_float(device()));
    EXPECT_TRUE(holds(table, {2, 2}, {1.5, -2, 3000, 4}));
  }
  EXPECT_TRUE(holds(read(" 1  2\n3\t4 \n", {.delimiter = ' '}), {2, 2}, {1, 2, 3, 4}));
  EXPECT_TRUE(holds(read("# run 3\n1 2 4\n"), {1, 3}, {1, 2, 4}));
  EXPECT_TRUE(holds(read("a,b\n"), {0, 2}, {}));
  EXPECT_TRUE(holds(read("a\tb\n"), {0, 2}, {}));
}

TEST_P(Csv, ReadsUtf16InEitherByteOrder) {
  EXPECT_TRUE(holds(read("\xff\xfe\xe9\0\t\0b\0\n\0"
                         "1\0\t\0"
                         "2\0"s,
                         {.columns = {"\u00e9"}}),
                    {1, 1}, {1}));
  EXPECT_TRUE(holds(read("\xfe\xff\0"
                         "1\0,\0"
                         "2"s),
                    {1, 2}, {1, 2}));
  expect_refused(
      "\xff\xfe"
      "1\0\n\0"
      "2"s,
      {"line 2", "UTF-16"});
}

TEST_P(Csv, MissingValuesAreNan) {
  EXPECT_TRUE(holds(read("1,,3\nNA,nan,\n"), {2, 3}, {1, missing, 3, missing, missing, missing}));
  EXPECT_TRUE(holds(read("x\n1\n\"\"\n"), {2, 1}, {1, missing}));
  std::string late;
  for (int row = 0; row < 20000; ++row) late += "1,\n";
  EXPECT_TRUE(holds(read(late + "2,3\n", {.rows = {-2, {}}}), {2, 2}, {1, missing, 2, 3}));
}

TEST_P(Csv, ALineOfDelimitersWithinTheTableIsARowOfNan) {
  for (const std::string_view text : {
           "1,2\n,\n,\n3,4\n",
           ",\n,\n1,2\n,\n\n , \n3,4\n,\n,",
           "Report;\r\n;\r\na;b\r\n1;2\r\n;\r\n\"\";\"\"\r\n3;4\r\n;\r\n",
           "a\tb\t\n1\t2\t\n\t\t\n# a remark\n\t\t\n3\t4\t\n\t\t\n# the end\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_TRUE(holds(read(text), {4, 2}, {1, 2, missing, missing, missing, missing, 3, 4}));
    EXPECT_TRUE(holds(read(text, {.rows = {-2, {}}}), {2, 2}, {missing, missing, 3, 4}));
    EXPECT_TRUE(holds(read(text, {.dtype = int32, .rows = {0, 4, 3}}), {2, 2}, {1, 2, 3, 4}));
  }
  EXPECT_TRUE(holds(read("a,b\n,\n1,2\n"), {2, 2}, {missing, missing, 1, 2}));
  expect_refused("1,2\n,\n3,4\n", {"line 2", "int32"}, {.dtype = int32});
  expect_refused("1,2,3\n,\n4,5,6\n", {"line 2 has 2 cells"});
}

TEST_P(Csv, NamesAreGivenInUtf8) {
  const std::string text = "Gr\xf6\xdf\x65;\x80;\xc0\xb0;\xed\xa0\xa0;x\x81\n1;2;3;4;s\xfc\xdf\n";
  EXPECT_TRUE(holds(read(text, {.columns = {"€", "Größe"}}), {1, 2}, {2, 1}));
  EXPECT_THAT(column_names(path_), ElementsAre("Größe", "€", "À°", "í\u00a0\u00a0", "x\ufffd"));
  expect_refused(text, {"line 2", "'süß'"});
  EXPECT_TRUE(holds(read("Größe,한😀\n1,2\n", {.columns = {"한😀", "Größe"}}), {1, 2}, {2, 1}));
}

TEST_P(Csv, ChoosesColumnsAndRows) {
  const std::string text = "name,x,y\n\"Lee, J\",1,2\nbo;b,3,4\ncy,5,6\ndi,7,8\n";
  EXPECT_TRUE(holds(read(text, {.columns = {"y", 1}, .rows = 2}), {2, 2}, {2, 1, 4, 3}));
  EXPECT_THAT(column_names(path_), ElementsAre("name", "x", "y"));
  EXPECT_TRUE(holds(read(text, {.columns = {-1}, .rows = {1, -1}}), {2, 1}, {4, 6}));
  EXPECT_TRUE(holds(read(text, {.columns = {1}, .rows = Slice{.step = -2}}), {2, 1}, {7, 3}));
  EXPECT_TRUE(holds(read("al,1\nbo,2\n", {.columns = {1}}), {2, 1}, {1, 2}));
  EXPECT_TRUE(holds(read("town,2019\nRome,5\n", {.columns = {"2019"}}), {1, 1}, {5}));
  expect_refused(text, {"table.CSV", "line 2", "'name'", "'Lee, J'", ".columns"});
  expect_refused(text, {"'z'", "'name', 'x', 'y'"}, {.columns = {"z"}});
  expect_refused(text, {"3 columns", "no column 3"}, {.columns = {3}});
  expect_refused("a,a\n1,2\n", {"2 columns are named 'a'"}, {.columns = {"a"}});
}

TEST_P(Csv, IntegersAreExactOrRefused) {
  EXPECT_THAT(read("9007199254740993,-9223372036854775808,3.0,TRUE\n", {.dtype = int64})
                  .to_vector<std::int64_t>(),
              ElementsAre(9007199254740993, std::numeric_limits<std::int64_t>::min(), 3, 1));
  for (const std::string cell : {"256", "-1", "1.5", "NA"}) {
    expect_refused("255\n" + cell, {"line 2", cell, "uint8"}, {.dtype = uint8});
  }
}

TEST_P(Csv, DecimalsAreRoundedAsStrtodRoundsThem) {
  if (!device().supports(float64)) GTEST_SKIP() << "it has no float64";
  std::mt19937_64 random(1);
  std::string text = "-0.0\n";
  std::vector<double> expected = {-0.0};
  for (int row = 0; row < 3000; ++row) {
    std::string cell = std::to_string(random()).substr(0, 1 + random() % 19);
    if (row % 4 != 0) cell.insert(random() % (cell.size() + 1), ".");
    if (row % 3 == 0) cell.insert(0, "-");
    expected.push_back(std::strtod(cell.c_str(), nullptr));
    text += cell + "\n";
  }
  EXPECT_EQ(read(text).to_vector<double>(), expected);
  std::ranges::replace(text, '.', ',');
  const std::vector<double> values = read(text, {.delimiter = ';'}).to_vector<double>();
  EXPECT_EQ(values, expected);
  EXPECT_TRUE(std::signbit(values.front()));
  EXPECT_THAT(read("1e-400,-1e400\n").to_vector<double>(), ElementsAre(0, -HUGE_VAL));
}

TEST_P(Csv, PlainAndUnusualLinesOfIntegersMix) {
  const std::string text =
      "n,x,y\r\na,1,-2\r\n\"b,3,4\nc\",5,6\n# d,e,f\n,007, 8\n\n-,-128,127\re,9,1e1\n";
  EXPECT_TRUE(holds(read(text, {.dtype = int8, .columns = {"y", "x"}}), {5, 2},
                    {-2, 1, 6, 5, 8, 7, 127, -128, 10, 9}));
  EXPECT_TRUE(
      holds(read(text, {.dtype = int8, .columns = {1}, .rows = {1, {}, 2}}), {2, 1}, {5, -128}));
  EXPECT_TRUE(
      holds(read("1 2\n 3 4\n5  6\n", {.dtype = int32, .columns = {1}}), {3, 1}, {2, 4, 6}));
  expect_refused("1,2\n3,128\n", {"line 2", "int8"}, {.dtype = int8});
  expect_refused("1,2\n3,4\n5,6,7\n", {"line 3 has 3 cells"}, {.dtype = int8});
  expect_refused("1\n18446744073709551617\n", {"line 2", "int64"}, {.dtype = int64});
  expect_refused("a,1\nTotal,1\n", {"'Total'"}, {.dtype = int8, .columns = {1}});
}

TEST_P(Csv, LongTablesMoveInPieces) {
  const HostArray host = HostArray::whole_numbers({40000, 2}, -1000, 1000);
  save(path_, host.upload(int32, device()));
  const std::string text = read_file(path_);
  EXPECT_TRUE(matches(read(text), host));
  EXPECT_TRUE(matches(read(text + std::string(20000, '\n'), {.dtype = int32}), host));
}

TEST_P(Csv, RefusesDamageWithItsLine) {
  expect_refused("", {"no table"});
  expect_refused("a,b\n1,2\n\n3\n4,5\n", {"line 4 has 1 cell", "2 columns"});
  expect_refused("1\n2,3\n4,5\n", {"line 1 has 1 cell"});
  expect_refused("1,2\n3,4,5\n6,7\n", {"line 2 has 3 cells"});
  expect_refused("a,b\n1,x\n3,4\n5,6\n", {"line 2", "'x'"});
  expect_refused("1,2\n3,\"4\n", {"line 2", "never closed"});
  expect_refused("1,5;2\n2.5;3\n", {"line 2", "'2.5'", "decimal mark"});
  expect_refused("1,2\n3\0,4\n"s, {"line 2", "not text"});
}

TEST_P(Csv, AsksAboutWhatIsAmbiguous) {
  LANEFUSE_NEEDS_FLOAT64();
  const std::string marks = "a;b\n1,234;5\n";
  expect_refused(marks, {"line 2", "'1,234'", ".decimal"});
  EXPECT_TRUE(holds(read(marks, {.decimal = ','}), {1, 2}, {1.234, 5}));
  EXPECT_TRUE(holds(read(marks, {.decimal = '.'}), {1, 2}, {1234, 5}));
  expect_refused("12 345\n6 789\n", {"'6 789'", ".delimiter"});
  expect_refused("100 200\n", {"line 1", ".delimiter"});
  EXPECT_TRUE(holds(read(",0\n0,7\n1,<NA>\n"), {2, 2}, {0, 7, 1, missing}));
  expect_refused("n,x\na,1\n# of b,2\n", {"line 3", "'# of b'", "quotes"}, {.columns = {1}});
  EXPECT_TRUE(holds(read("n,x\na,1\n\"# of b\",2\n", {.columns = {1}}), {2, 1}, {1, 2}));
  EXPECT_TRUE(holds(read("# 0,0\n1,2\n# 3,4\n# 5,6\n"), {1, 2}, {1, 2}));
  const std::string prices = "price\n1,5\n2,25\n";
  expect_refused(prices, {"line 1", ".delimiter"});
  EXPECT_TRUE(holds(read(prices, {.delimiter = ';'}), {2, 1}, {1.5, 2.25}));
  EXPECT_TRUE(holds(read(prices, {.header = false}), {2, 2}, {1, 5, 2, 25}));
  for (const std::string first : {"0,1", "1,x"}) {
    expect_refused(first + "\n2.5,3\n4,5\n", {"line 1", ".header"});
    EXPECT_TRUE(holds(read(first + "\n2.5,3\n4,5\n", {.header = true}), {2, 2}, {2.5, 3, 4, 5}));
  }
  const std::string totals = "name,X\nal,1\nbo,2\nTotal,3\n";
  expect_refused(totals, {"line 4", "'Total'", ".rows"}, {.columns = {"x"}});
  EXPECT_TRUE(holds(read(totals, {.columns = {"x"}, .rows = {0, -1}}), {2, 1}, {1, 2}));
  EXPECT_TRUE(holds(read("7,8\n1,2\n", {.skip_lines = 1}), {1, 2}, {1, 2}));
}

TEST_P(Csv, SavesWhatReadsBackExactly) {
  const std::vector<float> values = {0.1F, -1e-30F, std::nanf(""), 16777216};
  const Array x = asarray(values, {2, 2}, device());
  save(path_, x.T(), {.header = {"# a", "b, \"c\""}});
  EXPECT_EQ(read_file(path_), "\"# a\",\"b, \"\"c\"\"\"\n0.1,nan\n-1e-30,16777216\n");
  EXPECT_THAT(column_names(path_), ElementsAre("# a", "b, \"c\""));
  EXPECT_TRUE(holds(load(path_, {.device = device(), .dtype = float32}).T(), {2, 2},
                    {values.begin(), values.end()}));
  save(scratch_.file("flags.tsv"), where(isnan(x), 0, x) > 0);
  EXPECT_EQ(read_file(scratch_.file("flags.tsv")), "1\t0\n0\t1\n");
  expect_error<ShapeError>([&] { save(path_, expand_dims(x)); }, {"(1, 2, 2)", ".npy"});
  expect_error<ShapeError>([&] { save(path_, x, {.header = {"a"}}); }, {"1 names for 2"});
}

TEST_P(Csv, TheSameOptionsChooseFromNpyFiles) {
  const std::string path = scratch_.file("x.npy");
  save(path, asarray(std::vector{1, 2, 3, 4, 5, 6}, {2, 3}, device()));
  const Array part =
      load(path, {.device = device(), .dtype = float32, .columns = {-1, 0}, .rows = {1, {}}});
  EXPECT_EQ(part.dtype(), float32);
  EXPECT_TRUE(holds(part, {1, 2}, {6, 4}));
  expect_error<IoError>([&] { load(path, {.device = device(), .columns = {"a"}}); }, {"no header"});
}

LANEFUSE_ON_EACH_DEVICE(Csv);

}  // namespace
}  // namespace lanefuse::test
