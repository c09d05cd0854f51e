#include "messages.hpp"

#include <cstdio>

namespace command {

namespace {

/// The length of the `FILE:LINE:COLUMN: ` that `message` starts with, or 0.
std::size_t length_of_place(std::string_view message) {
  const std::size_t end = message.find(": ");
  if (end == std::string_view::npos) return 0;
  const std::size_t colon = message.substr(0, end).find_last_not_of("0123456789");
  return colon + 1 < end && colon != std::string_view::npos && message[colon] == ':' ? end + 2 : 0;
}

}  // namespace

void print_error(std::string_view message) {
  while (message.ends_with('\n')) message.remove_suffix(1);
  const std::size_t place = length_of_place(message);
  // A compiler's diagnostics already have the form.
  if (message.find("error: ") != std::string_view::npos) {
    fmt::print(stderr, "{}\n", message);
  } else {
    fmt::print(stderr, "{}error: {}\n", place == 0 ? "lanefuse: " : message.substr(0, place),
               message.substr(place));
  }
}

Status reporting_errors(const std::function<Status()>& work) {
  try {
    const Status status = work();
    if (std::fflush(stdout) != 0) throw lf::IoError("cannot write to standard output");
    return status;
  } catch (const lf::KernelFault& fault) {
    print_error(fault.what());
    return Fault;
  } catch (const lf::InvalidArgument& error) {
    print_error(error.what());
    return WrongUsage;
  } catch (const std::exception& error) {
    print_error(error.what());
    return Failure;
  }
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace command
