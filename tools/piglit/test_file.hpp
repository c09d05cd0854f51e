#pragma once

// A program test of piglit: OpenCL C with its cases in a comment, or a .program_test file.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "values.hpp"

namespace piglit {

struct Argument {
  enum class Kind {
    Value,
    Buffer,
    /// Local memory of the size of `contents`, or a null pointer; the kernel decides which.
    Unfilled,
  };

  Kind kind = Kind::Value;
  Bytes contents;
};

/// What a buffer must hold afterwards.
struct Expectation {
  std::size_t argument = 0;
  Type type;
  Bytes contents;
  Tolerance tolerance;
};

/// One launch.
struct Subtest {
  std::string name;
  std::string kernel;
  /// Each has an extent for every dimension, unless it was left out.
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<std::size_t> offset;
  std::vector<Argument> arguments;
  std::vector<Expectation> expectations;
  /// Every expectation must be missed.
  bool expects_failure = false;
};

struct TestFile {
  std::string source;
  std::filesystem::path source_path;
  std::string options;
  std::vector<std::string> extensions;
  bool expects_build_failure = false;
  /// Why it is not for an OpenCL C 1.2 device without images; empty if it is.
  std::string out_of_scope;
  /// Without any, the test is that the program builds.
  std::vector<Subtest> subtests;
};

/// Throws std::runtime_error, with the line.
TestFile read_test_file(const std::filesystem::path& path);

}  // namespace piglit
