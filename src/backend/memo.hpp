#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lanefuse::backend {

/// Where what is learnt about a driver outlives the process. It may forget anything.
class Memo {
 public:
  virtual ~Memo() = default;
  [[nodiscard]] virtual std::optional<std::string> read(std::string_view question) const = 0;
  virtual void write(std::string_view question, std::string_view answer) = 0;
};

}  // namespace lanefuse::backend
