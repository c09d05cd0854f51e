#pragma once

#include "argument_syntax.hpp"
#include "staged_file.hpp"

namespace command {

/// A buffer of any type, with the shape that it has in files.
class FileBuffer {
 public:
  /// Reads or zeroes it, as `argument` says. A table of text takes the type of `parameter`.
  FileBuffer(const BufferArgument& argument, const lf::KernelParameter& parameter,
             const lf::Device& device);

  /// A struct by value takes its bytes, and a list of buffers its rows.
  [[nodiscard]] lf::KernelArgument as_argument(const lf::KernelParameter& parameter) const;
  /// An archive gets it as `member`, beside the arrays that are there already.
  void save(const StagedFile& file, const std::string& member) const;

 private:
  lf::DType dtype_;
  lf::Shape shape_;
  /// Empty unless it came from a file of records.
  std::string records_header_;
  lf::Buffer<std::uint8_t> bytes_;
};

}  // namespace command
