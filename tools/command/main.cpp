// The `lanefuse` command: its options and its help.

#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "commands.hpp"
#include "messages.hpp"

namespace command {

namespace {

constexpr const char* overview = R"(Examples:
  lanefuse devices
  lanefuse run scale.cl --global 1000 inout:x.npy:y.npy 0.5
  lanefuse compile scale.cl -o scale.lfir

Exit status: 0 success, 1 a failure to build or run, 2 wrong usage, 3 a fault found by check.)";

constexpr const char* compile_examples = R"(Examples:
  lanefuse compile blur.cl -D RADIUS=2 -o blur.lfir     IR text, which runs without Clang
  lanefuse compile blur.cl --target cuda --emit source  CUDA C, with no need of a GPU
  lanefuse compile blur.cl --target cpu --emit asm      assembly for this machine)";

constexpr const char* run_examples = R"(One ARG for each parameter of the kernel, in order:
  42  -0.5  1,2,3,4     a scalar or a vector, converted to the parameter's type
  in:FILE               a buffer from .npy, .npz:NAME or .png (of the parameter's type), or from
                        .csv, .tsv or .mtx (converted, also as .gz). Options may follow:
                        :rgba, :rgb or :grey, :columns=x,y,-1, :rows=100..200, :delimiter=tab,
                        :decimal=, :header=true, :skip_lines=2
  out:FILE:TYPE:SHAPE   a zeroed buffer that is saved afterwards, as in out:r.npy:float32:533x800
  out:FILE:like:OTHER   the same, with the type and shape of another file
  inout:FILE:RESULT     read from FILE, saved to RESULT
  local:BYTES           local memory
  null                  a null pointer

Examples:
  lanefuse run saxpy.cl --global 1000 -2.5 in:x.npy inout:y.npy:result.npy
  lanefuse run blur.cl --global 800,533 --local 16,1 in:a.png:rgba out:b.png:like:a.png:rgba
  lanefuse run sum.cl --device check --global 256 --local 64 in:x.csv out:s.csv:float32:4 local:256)";

void add_source_options(CLI::App& app, SourceOptions& options) {
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* value,
                            const std::string& help) {
    app.add_option(name, list, help)->type_name(value)->allow_extra_args(false);
  };
  app.add_option("FILE", options.file, "OpenCL C, or IR text (.lfir)")->required()->type_name("");
  app.add_option("--kernel", options.kernel, "Which kernel, if there are several")
      ->type_name("NAME");
  add_list("-D", options.definitions, "X=Y", "Defines a macro");
  add_list("-I", options.include_folders, "DIR", "Adds a folder of includes");
  app.add_option("--options", options.build_options, "OpenCL build options, such as -cl-mad-enable")
      ->type_name("TEXT");
  add_list("--disable-pass", options.disabled_passes, "NAME",
           fmt::format("Leaves out one of: {}", fmt::join(lf::optional_passes(), ", ")));
}

CLI::App* add_compile(CLI::App& parent, CompileOptions& options) {
  CLI::App* app = parent.add_subcommand("compile", "Translates kernels without running them");
  add_source_options(*app, options.source);
  app->add_option("--target", options.target, "The device to compile for; it need not be present")
      ->type_name("DEVICE");
  app->add_option("--emit", options.form, "What to write; ir by default")
      ->check(CLI::IsMember({"ir", "source", "asm", "binary"}))
      ->type_name("FORM");
  app->add_option("-o,--output", options.output, "Instead of standard output")->type_name("FILE");
  return app->footer(compile_examples);
}

CLI::App* add_run(CLI::App& parent, RunOptions& options) {
  CLI::App* app = parent.add_subcommand("run", "Runs a kernel on numbers and files");
  add_source_options(*app, options.source);
  app->add_option("--device", options.device, "By default LANEFUSE_DEVICE, else the fastest")
      ->type_name("DEVICE");
  app->add_option("--global", options.global, "Work-items")->required()->type_name("X[,Y[,Z]]");
  app->add_option("--local", options.local, "Items in a group")->type_name("X[,Y[,Z]]");
  app->add_option("--offset", options.offset, "The first global id")->type_name("X[,Y[,Z]]");
  app->add_flag("--stats", options.stats, "Prints the times to compile and to run, as JSON");
  app->add_option("ARG", options.arguments, "See below")->type_name("");
  return app->footer(run_examples);
}

/// CLI11 takes a word for a number only if a digit follows its minus sign.
void protect_if_negative(std::string& word) {
  if (word.starts_with("-.") || word.starts_with("-inf") || word.starts_with("-nan")) {
    word.insert(0, " ");
  }
}

Status dispatch(std::vector<std::string> words) {
  CLI::App app("Compiles and runs OpenCL C and Lanefuse IR on any device.", "lanefuse");
  app.set_version_flag("--version", "lanefuse " LANEFUSE_VERSION);
  app.require_subcommand(0, 1)->footer(overview);
  CompileOptions compile_options;
  RunOptions run_options;
  const CLI::App* devices =
      app.add_subcommand("devices", "Lists the devices, their traits, and why any is absent")
          ->footer("");
  const CLI::App* compiling = add_compile(app, compile_options);
  const CLI::App* running = add_run(app, run_options);
  CLI::App* cache = app.add_subcommand("cache", "Looks after the compiled kernels on disk");
  cache->require_subcommand(1)->footer("LANEFUSE_CACHE_DIR chooses the folder.");
  const CLI::App* info = cache->add_subcommand("info", "Shows their folder, number and size");
  const CLI::App* clear = cache->add_subcommand("clear", "Removes them");

  const bool is_run = !words.empty() && words.front() == "run";
  const auto marker = is_run ? std::ranges::find(words, "--") : words.end();
  const std::vector<std::string> literal(marker + (marker != words.end() ? 1 : 0), words.end());
  words.erase(marker, words.end());
  std::ranges::for_each(words, protect_if_negative);
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    return static_cast<Status>(app.exit(request));
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    wrong_usage("{}; see lanefuse {}--help", error.what(),
                chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  run_options.arguments.insert(run_options.arguments.end(), literal.begin(), literal.end());

  if (*running) return run(run_options);
  if (*compiling) compile(compile_options);
  if (*devices) list_devices();
  if (*info) show_cache();
  if (*clear) clear_cache();
  if (!app.get_subcommands().empty()) return Success;
  fmt::print(stderr, "{}", app.help());
  return WrongUsage;
}

}  // namespace

}  // namespace command

int main(int argc, char** argv) {
  return command::reporting_errors([&] { return command::dispatch({argv + 1, argv + argc}); });
}
