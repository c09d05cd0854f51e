#include "harness/qpu_assembler.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::test {

namespace {

using namespace vc4;
using Words = std::vector<std::string>;

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string::npos;) {
    words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at));
    at += words.back().size();
  }
  return words;
}

std::optional<std::uint8_t> find(std::string_view names, std::string_view name) {
  const Words list = split(names, " ");
  const auto found = std::ranges::find(list, name);
  if (found == list.end()) return std::nullopt;
  return found - list.begin();
}

std::uint8_t number_of(std::string_view names, const std::string& name) {
  if (const auto number = find(names, name)) return *number;
  throw std::invalid_argument("the assembler does not know " + name);
}

std::uint32_t bits_of(const std::string& number) {
  return number.find('.') != std::string::npos ? std::bit_cast<std::uint32_t>(std::stof(number))
                                               : std::stoll(number, nullptr, 0);
}

struct Place {
  std::uint8_t address;
  /// Nothing if it is in both spaces.
  std::optional<bool> is_b;
};

/// The names are those of the addresses from 32 on, in each space.
Place place_of(const std::string& name, std::string_view in_a, std::string_view in_b) {
  if (name.starts_with("ra") || name.starts_with("rb")) {
    return {static_cast<std::uint8_t>(std::stoi(name.substr(2))), name[1] == 'b'};
  }
  const auto a = find(in_a, name);
  const auto at = static_cast<std::uint8_t>(32 + (a ? *a : number_of(in_b, name)));
  if (a && find(in_b, name)) return {at, std::nullopt};
  return {at, !a};
}

Place source(const std::string& name) {
  return place_of(name, "unif . . . . . elem_num - . . . . . . . . vpm vr_busy vr_wait mutex",
                  "unif . . . . . qpu_num - . . . . . . . . vpm vw_busy vw_wait mutex");
}

Place destination(const std::string& name) {
  const std::string units = " mutex recip rsqrt exp2 log2 t0s t0t t0r t0b t1s";
  return place_of(
      name,
      "r0 r1 r2 r3 tmu_noswap r5quad interrupt - unif_addr . . . . . . . vpm vr_setup vr_addr" +
          units,
      "r0 r1 r2 r3 tmu_noswap r5rep interrupt - . . . . . . . . vpm vw_setup vw_addr" + units);
}

constexpr std::string_view add_names =
    "nop fadd fsub fmin fmax fminabs fmaxabs ftoi itof . . . add sub shr asr ror shl min max and "
    "or "
    "xor not clz . . . . . v8adds v8subs";
constexpr std::string_view mul_names = "nop fmul mul24 v8muld v8min v8max v8adds v8subs";

class Line {
 public:
  Line(const std::map<std::string, int>& labels, int number) : labels_(labels), number_(number) {}

  Instruction read(std::string_view text) {
    for (const std::string& part : split(text, ";")) {
      Words words = split(part, " ,+");
      suffixes_ = split(words[0], ".");
      const std::string name = suffixes_[0];
      words.erase(words.begin());
      suffixes_.erase(suffixes_.begin());
      read_part(name, words);
    }
    return it_;
  }

 private:
  void read_part(const std::string& name, const Words& words) {
    if (const auto signal = find("bkpt . thrsw thrend . . . . . . ldtmu0 ldtmu1", name)) {
      it_.signal = Signal{*signal};
    } else if (name == "read") {
      read_from(words[0]);
    } else if (name == "brr" || name == "bra") {
      branch(name == "brr", words);
    } else if (name == "sacq" || name == "srel") {
      it_.signal = Signal::LoadImmediate;
      it_.load_mode = LoadMode::Semaphore;
      it_.immediate = bits_of(words[0]) | (name == "sacq" ? semaphore_decrement : 0);
    } else if (name == "ldi") {
      it_.signal = Signal::LoadImmediate;
      it_.immediate = bits_of(words[1]);
      std::exchange(add_is_taken_, true) ? write(it_.mul, words[0]) : write(it_.add, words[0]);
    } else if (!std::exchange(add_is_taken_, true) && (name == "mov" || find(add_names, name))) {
      operation(it_.add, name == "mov" ? AddOp::Or : AddOp{number_of(add_names, name)}, words);
    } else {
      operation(it_.mul, name == "mov" ? MulOp::V8Min : MulOp{number_of(mul_names, name)}, words);
    }
  }

  template <class Op>
  void operation(AluFields<Op>& alu, Op op, Words words) {
    alu.op = op;
    if (words.empty()) return;
    if (words.size() > 3 && words.end()[-2] == ">>") {
      it_.signal = Signal::SmallImmediate;
      it_.read_b = rotation_by_r5 + (words.back() == "r5" ? 0 : bits_of(words.back()));
      words.resize(words.size() - 2);
    }
    write(alu, words[0]);
    if (words.size() == 1) return;
    alu.a = operand(words[1]);
    alu.b = words.size() > 2 ? operand(words[2]) : alu.a;
  }

  template <class Op>
  void write(AluFields<Op>& alu, const std::string& target) {
    alu.condition = Condition::Always;
    for (const std::string& suffix : suffixes_) {
      if (suffix == "setf") {
        it_.sets_flags = true;
      } else {
        alu.condition = Condition{number_of("never . ifz ifnz ifn ifnn ifc ifnc", suffix)};
      }
    }
    Words name = split(target, ".");
    const Place place = destination(name[0]);
    alu.write = place.address;
    if (place.is_b) it_.write_swap = *place.is_b != std::is_same_v<Op, MulOp>;
    if (name.size() == 1) return;
    it_.packs_mul = name[1].ends_with('f');
    if (it_.packs_mul) name[1].pop_back();
    it_.pack = number_of(". 16a 16b 8888 8a 8b 8c 8d 32s 16as 16bs 8888s 8as 8bs 8cs 8ds", name[1]);
  }

  Mux operand(const std::string& text) {
    if (text.find_first_not_of("-.0123456789") == std::string::npos && text != "-") {
      it_.signal = Signal::SmallImmediate;
      it_.read_b = small_immediate(bits_of(text)).value();
      return Mux::B;
    }
    const Words name = split(text, ".");
    if (name.size() > 1) {
      it_.unpack = number_of(". 16a 16b 8dr 8a 8b 8c 8d", name[1]);
      it_.packs_mul = name[0] == "r4";
    }
    const auto accumulator = find("r0 r1 r2 r3 r4 r5", name[0]);
    return accumulator ? Mux{*accumulator} : read_from(name[0]);
  }

  Mux read_from(const std::string& name) {
    const Place place = source(name);
    const bool is_b =
        place.is_b.value_or(it_.read_a != address::none && it_.read_a != place.address);
    (is_b ? it_.read_b : it_.read_a) = place.address;
    return is_b ? Mux::B : Mux::A;
  }

  /// A register before the target takes the link of `brr`, and is added to that of `bra`.
  void branch(bool is_relative, std::span<const std::string> words) {
    it_.signal = Signal::Branch;
    it_.is_relative = is_relative;
    if (!suffixes_.empty()) {
      it_.branch_condition = BranchCondition{number_of(
          "allz allnz anyz anynz alln allnn anyn anynn allc allnc anyc anync", suffixes_[0])};
    }
    if (words.size() > 1 && is_relative) {
      const Place link = destination(words[0]);
      it_.add.write = link.address;
      it_.write_swap = link.is_b.value_or(false);
    } else if (words.size() > 1) {
      it_.adds_register = true;
      it_.read_a = source(words[0]).address;
    }
    const std::string& target = words.back();
    it_.immediate =
        is_relative ? 8 * (labels_.at(target.substr(1)) - number_ - 4) : bits_of(target);
  }

  const std::map<std::string, int>& labels_;
  int number_;
  Instruction it_;
  Words suffixes_;
  bool add_is_taken_ = false;
};

}  // namespace

Binary assemble(std::string_view text) {
  Binary binary = {.files = {"test.s"}};
  Words lines = split(text, "\n");
  std::erase_if(lines, [](const std::string& line) { return split(line, " ").empty(); });
  std::map<std::string, int> labels;
  for (int i = 0; i < std::ssize(lines); ++i) {
    const std::size_t colon = lines[i].find(':');
    if (colon == std::string::npos) continue;
    labels[split(lines[i], " :")[0]] = i;
    lines[i].erase(0, colon + 1);
  }
  for (int i = 0; i < std::ssize(lines); ++i) {
    const bool is_undefined = lines[i].ends_with('?');
    if (is_undefined) lines[i].pop_back();
    binary.code.push_back(encode(Line(labels, i).read(lines[i])));
    binary.origins.push_back({0, static_cast<std::uint32_t>(i + 1), 1, is_undefined});
  }
  return binary;
}

}  // namespace lanefuse::test
