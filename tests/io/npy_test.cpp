#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

using namespace std::string_literals;

class Npy : public OnEachDevice {
 protected:
  static std::string file_of(const std::string& dictionary, const std::string& data,
                             char major = 1) {
    const std::string length =
        static_cast<char>(dictionary.size()) + std::string(major == 1 ? 1 : 3, '\0');
    return "\x93NUMPY"s + major + '\0' + length + dictionary + data;
  }

  Array load_bytes(const std::string& bytes) {
    write_file(path_, bytes);
    return load(path_, device());
  }

  ScratchDirectory scratch_;
  std::string path_ = scratch_.file("array.npy");
};

TEST_P(Npy, SavesTheBytesThatNumPyDoes) {
  save(path_, asarray<std::int16_t>({1, 2, 3, -1}, {2, 2}, device()).T());
  std::string dictionary = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 2), }";
  dictionary.resize(117, ' ');
  EXPECT_EQ(read_file(path_), file_of(dictionary + "\n", "\1\0\3\0\2\0\xff\xff"s));
}

TEST_P(Npy, EveryTypeAndShapeComesBack) {
  for (int number = 0; number <= static_cast<int>(float64); ++number) {
    const auto type = static_cast<DType>(number);
    if (!device().supports(type)) continue;
    for (const Shape& shape : {Shape{}, Shape{5}, Shape{0, 3}, Shape{2, 3, 4}}) {
      const HostArray host = HostArray::whole_numbers(shape, 0, type == bool_ ? 1 : 100);
      save(path_, host.upload(type, device()));
      const Array loaded = load(path_, device());
      EXPECT_EQ(loaded.dtype(), type);
      EXPECT_TRUE(matches(loaded, host));
    }
  }
}

TEST_P(Npy, LargeFilesMoveInPieces) {
  const HostArray host = HostArray::whole_numbers({600001}, -1000, 1000);
  save(path_, host.upload(int64, device()));
  EXPECT_TRUE(matches(load(path_, device()), host));
}

TEST_P(Npy, LoadsWhatOtherWritersProduce) {
  EXPECT_TRUE(
      holds(load_bytes(file_of("{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 2L)}\n",
                               "\0\1\0\2\0\3\1\0"s)),
            {2, 2}, {1, 3, 2, 256}));
  EXPECT_TRUE(holds(
      load_bytes(file_of(R"({"shape":(2,),"descr":"|u1","fortran_order":False})", "\7\10", 3)), {2},
      {7, 8}));
  EXPECT_TRUE(holds(sum(load_bytes(file_of("{'descr':'|b1','fortran_order':False,'shape':(3,)}",
                                           "\2\0\xff"s, 2))),
                    {}, {2}));
}

TEST_P(Npy, BadFilesAreRefusedWithTheCause) {
  const auto header = [](const std::string& type, const std::string& shape) {
    return "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}";
  };
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"1,2,3\n4,5,6\n", "not a .npy file"},
      {"PK\3\4 archive", ".npz"},
      {file_of(header("'<f4'", "(1,)"), "abcd", 9), "format 9"},
      {file_of(header("'<f4'", "(1,)"), "").substr(0, 30), "ends within its header"},
      {file_of(header("'<f4'", "(2,)"), "abcd"), "takes 8 bytes, but 4"},
      {file_of(header("'<f4'", "(1000000, 1000000)"), "abcd"), "cut short"},
      {file_of(header("'<f4'", "(4294967296, 4294967296)"), ""), "too large"},
      {file_of(header("'<f4'", "(99999999999999999999,)"), ""), "an extent"},
      {file_of(header("'<f4'", "(-1,)"), ""), "an extent"},
      {file_of(header("'<c8'", "(1,)"), "abcdefgh"), "'<c8'"},
      {file_of(header("[('x', '<f4')]", "(1,)"), "abcd"), "records"},
      {file_of(header("'<f4'", "(1,)") + "\r", "\nabcd"), "line endings"},
      {file_of("{'descr': '<f4', 'shape': ()}", "abcd"), "fortran_order"},
      {file_of("{'descr': '<f4", ""), "damaged"}};
  for (const auto& bad : cases) {
    expect_error<IoError>([&] { load_bytes(bad.first); }, {"array.npy", bad.second});
  }
  expect_error<IoError>([&] { load(scratch_.file("absent.npy"), device()); },
                        {"absent.npy", "No such file"});
  expect_error<IoError>([&] { load(scratch_.path(), device()); }, {"directory"});
}

TEST_P(Npy, AFailedSaveChangesNothing) {
  write_file(path_, "precious");
  EXPECT_THROW(save(path_, zeros({1 << 25, 1 << 25}, float32, device())), OutOfMemory);
  EXPECT_EQ(read_file(path_), "precious");
  const Array one = ones({}, float32, device());
  expect_error<IoError>([&] { save(scratch_.file("no/such.npy"), one); }, {"no/such.npy"});
  expect_error<InvalidArgument>([&] { save(scratch_.file("table.xlsx"), one); },
                                {"table.xlsx", ".npy"});
}

LANEFUSE_ON_EACH_DEVICE(Npy);

}  // namespace
}  // namespace lanefuse::test
