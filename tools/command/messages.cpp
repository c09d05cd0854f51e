#include "messages.hpp"

#include <cstdio>

namespace command {

void print_error(std::string_view message) {
  while (message.ends_with('\n')) message.remove_suffix(1);
  // What has a place in the source already has the form.
  const bool has_place = message.find("error: ") != std::string_view::npos;
  fmt::print(stderr, "{}{}\n", has_place ? "" : "lanefuse: error: ", message);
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
