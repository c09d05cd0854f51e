#include "io/signatures.hpp"

#include <array>

#include "support/fail.hpp"

namespace lanefuse::io {

namespace {

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

constexpr std::array<Signature, 13> signatures = {{
    {"\x93NUMPY", "a .npy file of one array; read it with load, under a name that ends in .npy"},
    {"\x89PNG", "a PNG image; read it with load, under a name that ends in .png"},
    {"%%Matr", "a Matrix Market file; read it with load, under a name that ends in .mtx"},
    {"PK\3\4",
     "a zip archive; read a .npz file with load_npz, export a spreadsheet as CSV, and unpack any "
     "other"},
    {"PK\5\6", "an empty zip archive; read a .npz file with load_npz"},
    {"\x1f\x8b", "compressed by gzip; unpack it, unless it can be named .csv.gz or .mtx.gz"},
    {"BZh91A", "compressed by bzip2; unpack it first"},
    {"\xfd\x37zXZ", "compressed by xz; unpack it first"},
    {"\x28\xb5\x2f\xfd", "compressed by zstd; unpack it first"},
    {"\xd0\xcf\x11\xe0", "an Office document; export the sheet as CSV"},
    {"\xff\xd8\xff", "a JPEG image; convert it to PNG"},
    {"\x89HDF", "an HDF5 file; save the array with numpy.save"},
    {"PAR1\x15", "a Parquet file; export the table as CSV"},
}};

}  // namespace

void refuse_by_signature(std::string_view start) {
  for (const auto& [bytes, meaning] : signatures) {
    if (start.starts_with(bytes)) fail<IoError>("it is {}", meaning);
  }
}

}  // namespace lanefuse::io
