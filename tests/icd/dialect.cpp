#include "icd/dialect.hpp"

#include <sstream>

#include <fmt/core.h>

namespace lanefuse::test::icd {

namespace {

constexpr std::string_view missing_prefix = "missing_built_in_";

// PoCL defines `inline` away. By C99's rule, such a function has no body unless it is inlined.
constexpr const char* version_and_inline = R"(
#undef __OPENCL_VERSION__
#define __OPENCL_VERSION__ 110
#undef __IMAGE_SUPPORT__
#undef cl_khr_fp16
#undef cl_khr_int64_base_atomics
#undef cl_khr_int64_extended_atomics
#undef inline
#define inline inline __attribute__((noinline))
)";

/// The text on both sides of each call of a built-in.
struct Wrapping {
  std::string before;
  std::string after;
};

/// PoCL renames most built-ins with a macro, which this one replaces.
std::string wrap(const std::string& name, const Wrapping& wrapping) {
  return fmt::format(R"(
#ifdef {0}
#undef {0}
#define {0}(first, ...) ({1} _cl_{0}(first, ##__VA_ARGS__) {2})
#else
#define {0}(first, ...) ({1} {0}(first, ##__VA_ARGS__) {2})
#endif
)",
                     name, wrapping.before, wrapping.after);
}

std::string built_ins(const Quirks& quirks) {
  std::map<std::string, Wrapping> wrappings;
  for (const std::string family : {"atom_", "atomic_"}) {
    for (const char* operation :
         {"add", "sub", "xchg", "inc", "dec", "cmpxchg", "min", "max", "and", "or", "xor"}) {
      wrappings[family + operation] = {
          R"({ _Static_assert(sizeof(*(first)) == 4, "the device has only 32-bit atomics");)",
          "; }"};
    }
  }
  for (const auto& [name, spoiler] : quirks.wrong) wrappings[name] = {"", spoiler};

  std::string text;
  std::vector<std::string> missing = quirks.missing;
  missing.emplace_back("tanh");
  for (const std::string& name : missing) {
    text += fmt::format("void {}{}(void);\n", missing_prefix, name);
    wrappings[name] = {fmt::format("{}{}(),", missing_prefix, name), ""};
  }
  for (const auto& [name, wrapping] : wrappings) text += wrap(name, wrapping);
  return text;
}

std::string without_double() {
  std::string text =
      "typedef double no_double __attribute__((unavailable(\"double needs cl_khr_fp64\")));\n";
  for (const char* lanes : {"", "2", "3", "4", "8", "16"}) {
    for (const char* form :
         {"double{}", "as_double{}", "convert_double{}", "convert_double{}_rte",
          "convert_double{}_rtz", "convert_double{}_rtp", "convert_double{}_rtn"}) {
      text += fmt::format("#undef {0}\n#define {0} no_double\n",
                          fmt::format(fmt::runtime(form), lanes));
    }
  }
  return text;
}

}  // namespace

std::string prelude(const Device& device, const Quirks& quirks, const std::string& source) {
  std::string text = version_and_inline + built_ins(quirks);
  if (!device.has_double) text += "#undef cl_khr_fp64\n";
  if (!device.has_double || source.find("cl_khr_fp64") == std::string::npos) {
    text += without_double();
  }
  return text + "#line 1 \"input.cl\"\n";
}

std::optional<std::string> unsupported_calls(const std::string& pocl_log) {
  constexpr std::string_view lead = "Cannot find symbol ";
  std::string log;
  std::istringstream lines(pocl_log);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(lead)) continue;
    std::string name = line.substr(lead.size(), line.find(' ', lead.size()) - lead.size());
    if (name.starts_with(missing_prefix)) name.erase(0, missing_prefix.size());
    log += fmt::format("warning: unsupported call to function {}\n", name);
  }
  return log.empty() ? std::nullopt : std::optional(log);
}

bool has_later_options(const std::string& options) {
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    if (word.starts_with("-cl-std=") && word != "-cl-std=CL1.1") return true;
    for (const char* later : {"-cl-fp32-correctly-rounded-divide-sqrt", "-cl-kernel-arg-info",
                              "-cl-uniform-work-group-size", "-cl-no-subgroup-ifp", "-g"}) {
      if (word == later) return true;
    }
  }
  return false;
}

}  // namespace lanefuse::test::icd
