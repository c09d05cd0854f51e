#include "support/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include <sched.h>

#include "support/fail.hpp"

namespace lanefuse::settings {

namespace {

std::optional<std::string> text(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

template <class T>
std::optional<T> number(const char* name, T least, T most) {
  const std::optional<std::string> value = text(name);
  if (!value) return std::nullopt;
  T parsed = 0;
  const char* end = value->data() + value->size();
  const auto [stop, error] = std::from_chars(value->data(), end, parsed);
  if (error != std::errc() || stop != end || parsed < least || parsed > most) {
    fail<InvalidArgument>("{} is '{}'; set it to a whole number from {} to {}", name, *value, least,
                          most);
  }
  return parsed;
}

}  // namespace

std::optional<std::string> device() { return text("LANEFUSE_DEVICE"); }

std::string cache_directory() {
  if (auto chosen = text("LANEFUSE_CACHE_DIR")) return *chosen == "off" ? "" : *chosen;
  if (auto caches = text("XDG_CACHE_HOME")) return *caches + "/lanefuse";
  if (auto home = text("HOME")) return *home + "/.cache/lanefuse";
  return "";
}

int threads() {
  if (auto chosen = number("LANEFUSE_THREADS", 1, 1024)) return *chosen;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::max(1, CPU_COUNT(&allowed));
}

bool blas() {
  const std::string value = text("LANEFUSE_BLAS").value_or("on");
  if (value != "on" && value != "off") {
    fail<InvalidArgument>("LANEFUSE_BLAS is '{}'; set it to 'on' or 'off'", value);
  }
  return value == "on";
}

std::int64_t check_steps() {
  constexpr std::int64_t billion = 1'000'000'000;
  return number<std::int64_t>("LANEFUSE_CHECK_STEPS", 1, billion * billion).value_or(billion);
}

int vc4_timeout() { return number("LANEFUSE_VC4_TIMEOUT", 1, 3'600'000).value_or(10'000); }

bool debug(DebugLevel level) {
  static const int chosen = number("LANEFUSE_DEBUG", 0, 9).value_or(0);
  return chosen >= static_cast<int>(level);
}

}  // namespace lanefuse::settings
