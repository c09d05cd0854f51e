// Histogram equalisation: spreads an image's brightness evenly from black to white.

#include <cstdio>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <lanefuse/lanefuse.hpp>

namespace lf = lanefuse;
using lf::Array;

namespace {

Array rounded_quotient(const Array& dividend, const Array& divisor) {
  return lf::floor_divide(dividend + lf::floor_divide(divisor, 2), divisor);
}

/// For each level, the share of the pixels above the darkest that it reaches, as a level.
Array level_table(const Array& counts) {
  const std::int64_t levels = counts.size();
  const Array reached = lf::cumulative_sum(counts);
  const Array darkest = lf::min(lf::where(reached > 0, reached, reached[-1]));
  const Array brighter = reached[-1] - darkest;
  const Array spread = rounded_quotient(lf::maximum(reached - darkest, 0) * (levels - 1), brighter);
  // An image of one level has nothing to spread.
  return lf::where(brighter > 0, spread, lf::arange(levels, counts.device())).astype(lf::uint32);
}

/// A pixel's brightness is its greatest channel. Scaling them all alike keeps its hue, and cannot
/// overflow.
Array equalised(const Array& image) {
  const Array pixels = lf::reshape(image, {image.shape(0), image.shape(1), -1});
  const bool has_alpha = pixels.shape(2) % 2 == 0;
  const Array colour = pixels[{lf::ellipsis, lf::Slice{0, pixels.shape(2) >= 3 ? 3 : 1}}];
  const Array alpha = pixels[{lf::ellipsis, lf::Slice{-1}}];
  const Array brightness = lf::max(colour, {.axes = {2}, .keepdims = true});

  const Array visible =
      has_alpha ? lf::where(alpha > 0, brightness.astype(lf::int32), -1) : brightness;
  const Array table = level_table(lf::bincount(visible, image.dtype() == lf::uint8 ? 256 : 65536));
  const Array scaled =
      rounded_quotient(colour * table[brightness], brightness).astype(image.dtype());
  return lf::reshape(has_alpha ? lf::concat({scaled, alpha}, 2) : scaled, image.shape());
}

std::string unless_png(const std::string& name) {
  return CLI::detail::to_lower(name).ends_with(".png") ? "" : "it must end in .png";
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Equalises the histogram of a grey or colour PNG image, keeping its hues and alpha");
  std::string input;
  std::string output;
  std::string device;
  app.add_option("input", input, "A .png file")->required()->check(unless_png);
  app.add_option("output", output, "The .png file to write")->required()->check(unless_png);
  app.add_option("--device", device, "By default the fastest present");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const Array image = lf::load(input, device.empty() ? lf::default_device() : lf::device(device));
  lf::save(output, equalised(image));
  fmt::print("saved {}, {} of shape {}\n", output, to_string(image.dtype()),
             to_string(image.shape()));
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
