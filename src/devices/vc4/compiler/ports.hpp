#pragma once

// The QPU's peripherals, as lowered IR names them: volatile accesses whose `text` is the port.

#include <optional>

#include "lang/expr.hpp"

namespace lanefuse::vc4::compiler {

enum class Port : std::uint8_t {
  /// Written: each lane's address. Read: the oldest result.
  Tmu0,
  Tmu1,
  Vpm,
  /// For reading the VPM or loading into it; for writing it or storing from it.
  ReadSetup,
  WriteSetup,
  /// Written: the address, which starts a transfer. Read: waits for it.
  Load,
  Store,
  /// Read: acquires. Written: releases.
  Mutex,
  /// Read: decrements. Written: increments.
  Semaphore,
  Interrupt,
};

/// Nothing may be computed between a set-up word and the access that it is for.
void write_port(Port port, lang::Expr value);
lang::Expr read_port(Port port, ir::Type type = uint32);
void wait_for(Port port);

std::optional<Port> port_of(const ir::Instruction& instruction);

/// A load that goes through a TMU has that port's name as its `text`, and is not volatile.
void send_through(Port tmu, ir::Instruction& load);
std::optional<Port> tmu_of(const ir::Instruction& instruction);

}  // namespace lanefuse::vc4::compiler
