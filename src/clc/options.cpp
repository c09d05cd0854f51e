#include "clc/options.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace lanefuse::clc {

namespace {

constexpr const char* extensions =
    "-cl-ext=-all,+cl_khr_fp64,+cl_khr_fp16,+cl_khr_byte_addressable_store,"
    "+cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,"
    "+cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,"
    "+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics";

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool means_nothing_to_clang(std::string_view word) {
  return is_among(word, {"-cl-denorms-are-zero", "-cl-fp32-correctly-rounded-divide-sqrt",
                         "-cl-opt-disable", "-cl-mad-enable", "-cl-no-signed-zeros",
                         "-cl-strict-aliasing", "-cl-kernel-arg-info", "-g"});
}

bool is_for_clang(std::string_view word) {
  return is_among(word, {"-w", "-cl-single-precision-constant", "-cl-finite-math-only",
                         "-cl-std=CL1.0", "-cl-std=CL1.1", "-cl-std=CL1.2"}) ||
         word.starts_with("-W");
}

}  // namespace

ClangOptions clang_options(const Source& source) {
  if (source.address_bits != 32 && source.address_bits != 64) {
    fail<InvalidArgument>("the address width is {}, and must be 32 or 64", source.address_bits);
  }
  ClangOptions options;
  options.arguments = {"-triple",
                       source.address_bits == 64 ? "spir64" : "spir",
                       "-xcl",
                       "-cl-std=CL1.2",
                       extensions,
                       "-fdeclare-opencl-builtins",
                       "-nostdsysteminc",
                       "-nobuiltininc",
                       "-ffp-contract=on",
                       "-ferror-limit",
                       "20",
                       "-D__OPENCL_VERSION__=120",
                       "-D__LANEFUSE__",
                       "-U__IMAGE_SUPPORT__"};
  if (!source.has_float64) {
    options.arguments.insert(options.arguments.end(),
                             {"-cl-ext=-cl_khr_fp64", "-cl-single-precision-constant"});
  }
  for (auto word = source.options.begin(); word != source.options.end(); ++word) {
    options.flush_denormals |= *word == "-cl-denorms-are-zero";
    if (means_nothing_to_clang(*word)) continue;
    options.arguments.push_back(*word);
    if (is_among(*word, {"-D", "-U", "-I"})) {
      if (++word == source.options.end()) {
        fail<InvalidArgument>("the build option '{}' needs a value", options.arguments.back());
      }
      options.arguments.push_back(*word);
    } else if (is_among(*word, {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"})) {
      options.fast_math = true;
    } else if (!is_among(word->substr(0, 2), {"-D", "-U", "-I"}) && !is_for_clang(*word)) {
      fail<InvalidArgument>("'{}' is not a build option of OpenCL C 1.2", *word);
    }
  }
  return options;
}

}  // namespace lanefuse::clc
