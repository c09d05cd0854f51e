// `lanefuse run`, on IR text, so that builds without Clang run these tests too.

#include <lanefuse/creation.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/kernel.hpp>

#include "tools/shell.hpp"

namespace lanefuse::test {
namespace {

using testing::ElementsAre;

class Run : public Shell {
 protected:
  Run() {
    add("saxpy", {"a", "x", "y"},
        [](Float a, Ptr<const float> x, Ptr<float> y) { y[global_id()] += a * x[global_id()]; });
    add("copy", {"in", "out"}, [](Ptr<const std::uint8_t> in, Ptr<std::uint8_t> out) {
      out[global_id()] = in[global_id()];
    });
    add("poke", {"at", "first", "second"}, [](Long at, Ptr<int> first, Ptr<int> second) {
      first[0] = 1;
      second[at] = 2;
    });
    write("x.csv", "x\n1\n2\n3\n");
  }

  template <class Body>
  void add(const std::string& name, std::vector<std::string> parameters, Body body) const {
    write(name + ".lfir", Kernel(name, body, {.parameter_names = std::move(parameters)}).ir_text());
  }

  template <class T>
  [[nodiscard]] std::vector<T> values_in(const std::string& name, const Shape& shape) const {
    const Array array = load(path(name), host_);
    EXPECT_EQ(array.shape(), shape) << name;
    EXPECT_EQ(array.dtype(), dtype_of<T>) << name;
    return array.to_vector<T>();
  }

  Device host_ = device("check");
};

TEST_F(Run, ReadsAndSavesBuffersOnEveryDevice) {
  save(path("y.npy"), asarray({10.0F, 20.0F, 30.0F}, {1, 3}, host_));
  for (const Device& each : devices()) {
    succeeds("lanefuse run saxpy.lfir --global 3 -2.5 in:x.csv inout:y.npy:r.npy --device " +
             each.name());
    EXPECT_THAT(values_in<float>("r.npy", {1, 3}), ElementsAre(7.5, 15, 22.5));
  }
  succeeds(
      "lanefuse run saxpy.lfir --global 2 --offset 1 --local 1 -.5 in:x.csv inout:y.npy:y.npy");
  EXPECT_THAT(values_in<float>("y.npy", {1, 3}), ElementsAre(10, 19, 28.5));
  succeeds("lanefuse run saxpy.lfir --global 3 2 -- in:x.csv out:a:b.npy:float32:2x2");
  EXPECT_THAT(values_in<float>("a:b.npy", {2, 2}), ElementsAre(2, 4, 6, 0));
  succeeds("lanefuse run saxpy.lfir --global 3 -- -inf in:x.csv out:r.csv:like:x.csv");
  EXPECT_EQ(read("r.csv"), "-inf\n-inf\n-inf\n");
}

TEST_F(Run, TakesVectorsListsLocalMemoryStructsAndNull) {
  add("rows", {"v", "rows", "out"}, [](Val<Vec<int, 2>> v, Ptr<Ptr<const int>> rows, Ptr<int> out) {
    out[0] = rows[v[0]][0] * v[1];
  });
  succeeds("lanefuse run rows.lfir --global 1 0x2,-7 in:x.csv out:r.csv:int32:1");
  EXPECT_EQ(read("r.csv"), "-21\n");

  write("k.lfir", R"(lanefuse.ir 1
    function "k"(%s: ptr.constant bytes name="s" bytes=8, %l: ptr.local local pointee=i32,
                 %unused: ptr.global buffer pointee=f32, %out: ptr.global buffer bytes=8) {
      %given: i32x2 = load %s align=4
      store %l, %given align=4
      %kept: i32x2 = load %l align=4
      store %out, %kept align=4
      return
    })");
  save(path("s.npy"), asarray({5, 6}, host_));
  succeeds("lanefuse run k.lfir --global 1 in:s.npy local:8 null out:r.csv:int32:2");
  EXPECT_EQ(read("r.csv"), "5\n6\n");
  fails("lanefuse run k.lfir --global 1 in:x.csv local:8 null null", 2, {"'s'", "use a .npy"});
}

TEST_F(Run, ConvertsImages) {
  if (!LANEFUSE_HAS_PNG) GTEST_SKIP() << "this build has no libpng";
  using Bytes = std::vector<std::uint8_t>;
  save(path("colour.png"), asarray(Bytes{255, 0, 0, 10, 20, 30}, {1, 2, 3}, host_));
  save(path("grey.png"), asarray(Bytes{7, 100}, {1, 1, 2}, host_));
  const auto copied = [&](const std::string& input, int count, const Shape& shape) {
    succeeds(
        fmt::format("lanefuse run copy.lfir --global {0} in:{1} out:r.png:like:{1}", count, input));
    return values_in<std::uint8_t>("r.png", shape);
  };
  EXPECT_THAT(copied("colour.png", 6, {1, 2, 3}), ElementsAre(255, 0, 0, 10, 20, 30));
  EXPECT_THAT(copied("colour.png:rgba", 8, {1, 2, 4}),
              ElementsAre(255, 0, 0, 255, 10, 20, 30, 255));
  EXPECT_THAT(copied("colour.png:grey", 2, {1, 2}), ElementsAre(76, 18));
  EXPECT_THAT(copied("grey.png:rgb", 3, {1, 1, 3}), ElementsAre(7, 7, 7));
  EXPECT_THAT(copied("grey.png:rgba", 4, {1, 1, 4}), ElementsAre(7, 7, 7, 100));
}

TEST_F(Run, ChoosesFromTablesAndMatrices) {
  const std::string run = "lanefuse run saxpy.lfir --global 2 1 ";
  write("t.tsv", "name\tx\ty\nal\t1,250\t2\nbo\t3,500\t4\ncy\t5,750\t6\n");
  fails(run + "in:t.tsv null", 1, {"line 2", ":decimal="});
  fails(run + "in:t.tsv:decimal=, null", 1, {"line 2", "'name'", ":columns="});
  fails(run + "in:t.tsv:rows=1..x null", 2, {"'x'", "rows=100..200"});
  succeeds(run + "in:t.tsv:columns=x:decimal=,:rows=1.. inout:t.tsv:rows=2:columns=-1:r.tsv");
  EXPECT_EQ(read("r.tsv"), "5.5\n9.75\n");
  write("t.dat", "9\n7/8\n1/2\n");
  succeeds(run + "in:t.dat:delimiter=/:skip_lines=1:header=true out:r.csv:float32:2");
  EXPECT_EQ(read("r.csv"), "1\n2\n");
  write("m.mtx", "%%MatrixMarket matrix coordinate integer general\n1 2 1\n1 2 7\n");
  succeeds(run + "in:m.mtx inout:m.mtx:r.mtx");
  EXPECT_EQ(read("r.mtx"), "%%MatrixMarket matrix array real general\n1 2\n0\n14\n");
}

TEST_F(Run, ReadsAndUpdatesCompressedFilesAndArchives) {
  if (!LANEFUSE_HAS_ZLIB) GTEST_SKIP() << "this build has no zlib";
  const std::string run = "lanefuse run saxpy.lfir --global 3 2 ";
  succeeds("gzip x.csv && " + run + "in:x.csv.gz out:r.csv.gz:float32:3");
  EXPECT_EQ(succeeds("gzip -dc r.csv.gz"), "2\n4\n6\n");

  succeeds(run + "in:x.csv.gz out:a.npz:x:float32:3");
  succeeds(run + "in:a.npz inout:a.npz:x:a.npz:y");
  fails(run + "in:a.npz null", 2, {"2 arrays", "a.npz:NAME", "x, y"});
  fails(run + "in:a.npz:z null", 1, {"no array is named 'z'"});
  fails(run + "in:a.npz:x out:b.npz:float32:3", 2, {"b.npz:NAME"});
  fails(run + "inout:a.npz:x:a.npz:y out:a.npz:y:like:a.npz:x", 2, {"same array"});
  succeeds(run + "inout:a.npz:y:a.npz:old out:a.npz:y:like:a.npz:x");
  const NamedArrays arrays = load_npz(path("a.npz"), host_);
  EXPECT_THAT(array_names(path("a.npz")), ElementsAre("old", "x", "y"));
  EXPECT_THAT(arrays.at("x").to_vector<float>(), ElementsAre(2, 4, 6));
  EXPECT_THAT(arrays.at("old").to_vector<float>(), ElementsAre(6, 12, 18));
  EXPECT_THAT(arrays.at("y").to_vector<float>(), ElementsAre(12, 24, 36));
}

TEST_F(Run, PrintsStatisticsAsJson) {
  EXPECT_THAT(succeeds("lanefuse run saxpy.lfir --global 3 --stats 1 in:x.csv in:x.csv"),
              testing::MatchesRegex(R"(\{"compile_ms": [0-9.]+, "run_ms": [0-9.]+\}.)"));
  EXPECT_EQ(succeeds("lanefuse run saxpy.lfir --global 3 1 in:x.csv in:x.csv"), "");
}

TEST_F(Run, WrongUsageNamesTheParameter) {
  save(path("doubles.npy"), asarray({1.0}, host_));
  const std::string run = "lanefuse run saxpy.lfir --global 1 ";
  fails(run + "1 in:x.csv", 2, {"lanefuse: error: ", "(a, x, y)", "'y' needs a buffer of float32"});
  fails(run + "1 in:doubles.npy in:x.csv", 2, {"'x' takes a buffer of float32", "float64"});
  fails(run + "1,2 in:x.csv in:x.csv", 2, {"'a' takes a number"});
  fails(run + "1 x.csv in:x.csv", 2, {"'x.csv', the argument for 'x'", "in:"});
  fails(run + "1 in:x.csv out:r.npy:float:3", 2, {"'y'", "'float' is not a type", "float32"});
  fails(run + "1 in:x.csv out:r.npy:float32:3,3", 2, {"'y'", "533x800"});
  fails(run + "1 in:x.csv:rgb in:x.csv", 2, {"'x'", "only a .png"});
  fails(run + "1 inout:x.csv:r.csv inout:x.csv:./r.csv", 2, {"'y'", "same file"});
  fails("lanefuse run poke.lfir --global 1 0.5 in:x.csv in:x.csv", 2, {"'at' is int64"});
  fails(run + "--local 1,1 1 in:x.csv in:x.csv", 2, {"--local has 2 dimensions and --global"});
  fails(run + "--device gpu", 2, {"no device 'gpu'", "check"});
  fails(run + "--kernel other", 2, {"no kernel 'other'", "saxpy"});
  fails(run + "--disable-pass nonsense", 2, {"'nonsense' is not a pass"});
  fails("lanefuse run saxpy.lfir --global 1x1", 2, {"'1x1'", "--global 64,16"});
  fails("lanefuse run saxpy.lfir", 2, {"--global is required", "lanefuse run --help"});
  fails(run + "1 in:missing.npy in:x.csv", 1, {"cannot load missing.npy"});
  fails("lanefuse run missing:0 --global 1", 1, {"lanefuse: error: cannot load missing:0: "});
}

TEST_F(Run, StructsTakeRecords) {
  if (!LANEFUSE_HAS_CLANG) GTEST_SKIP() << "this build has no Clang";
  write("s.cl",
        "typedef struct { char tag; struct { short v[2]; } in; } S;\n"
        "kernel void k(global S* s) { s += get_global_id(0); s->in.v[1] = s->tag; }");
  const auto records = [](const std::string& type, std::string_view bytes) {
    const std::string header = "{'descr': [('tag', '|i1'), ('', '|V1'), ('in', [('v', " + type +
                               ", (2,))])], 'fortran_order': False, 'shape': (2,), }\n";
    return fmt::format("\x93NUMPY\x01{}{}{}{}{}", '\0', static_cast<char>(header.size()),
                       static_cast<char>(header.size() >> 8), header, bytes);
  };
  write("in.npy", records("'<i2'", "a-....b-...."));
  const std::string run = "lanefuse run s.cl --global 2 ";
  succeeds(run + "inout:in.npy:out.npy");
  EXPECT_EQ(read("out.npy"), records("'<i2'", std::string_view("a-..a\0b-..b\0", 12)));
  fails(run + "inout:in.npy:out.csv", 2, {"out.csv", "only a .npy"});
  write("in.npy", records("'<i2'", "a-...."));
  fails(run + "in:in.npy", 1, {"promises 12 bytes, and it has 6"});
  write("in.npy", records("'>i2'", "a-....b-...."));
  fails(run + "in:in.npy", 1, {"big-endian"});
  std::string deep = "'<i2'";
  for (int level = 0; level < 31; ++level) deep = fmt::format("[('v', {})]", deep);
  write("in.npy", records(deep, "a-....b-...."));
  fails(run + "in:in.npy", 1, {"nest more than 32 deep"});
}

TEST_F(Run, AFailureChangesNoFile) {
  write("first.csv", "kept");
  const std::set<std::string> before = files();
  const std::string poke = "lanefuse run poke.lfir --global 1 ";
  const std::string first = " out:first.csv:int32:1 ";
  fails(poke + "--device check 1" + first + "out:second.npy:int32:1", 3,
        {"run_test.cpp:", ": error: ", "'second'"});
  fails(poke + "0" + first + "out:second.jpg:int32:1", 2, {"cannot write second.jpg"});
  fails(poke + "0" + first + "out:nowhere/second.npy:int32:1", 1, {"cannot write nowhere/second"});
  if (LANEFUSE_HAS_CPU) {
    // AddressSanitizer would end the child with a status of its own.
    fails("ASAN_OPTIONS=handle_segv=0 " + poke + "--device cpu 0" + first + "null", 1,
          {"crashed", "--device check"});
  }
  EXPECT_EQ(files(), before);
  EXPECT_EQ(read("first.csv"), "kept");
}

TEST_F(Run, SavesThroughALinkAndKeepsPermissions) {
  namespace fs = std::filesystem;
  write("real.csv", "old");
  fs::permissions(path("real.csv"), fs::perms::owner_all);
  fs::create_symlink("real.csv", path("link.csv"));
  succeeds("lanefuse run saxpy.lfir --global 1 4 in:x.csv out:link.csv:float32:1");
  EXPECT_TRUE(fs::is_symlink(path("link.csv")));
  EXPECT_EQ(read("real.csv"), "4\n");
  EXPECT_EQ(fs::status(path("real.csv")).permissions(), fs::perms::owner_all);
}

}  // namespace
}  // namespace lanefuse::test
