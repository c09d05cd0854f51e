#include <mutex>

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include "devices/cpu/linker.hpp"
#include "support/fail.hpp"

namespace lanefuse::cpu {

namespace orc = llvm::orc;

namespace {

template <class Exception>
void require(llvm::Error error, std::string_view action) {
  if (error) fail<Exception>("cannot {}: {}", action, llvm::toString(std::move(error)));
}

template <class Exception, class T>
T require(llvm::Expected<T> outcome, std::string_view action) {
  require<Exception>(outcome.takeError(), action);
  return std::move(*outcome);
}

std::unique_ptr<orc::ExecutorProcessControl> this_process() {
  // Linking on the caller's thread leaves no thread to lose in a fork.
  auto dispatcher = std::make_unique<orc::InPlaceTaskDispatcher>();
  return require<DeviceUnavailable>(
      orc::SelfExecutorProcessControl::Create(nullptr, std::move(dispatcher)), "start LLVM's JIT");
}

}  // namespace

class Linker::Session {
 public:
  Session() : session_(this_process()), layer_(session_) {
    session_.setErrorReporter([this](llvm::Error error) { cause_ = toString(std::move(error)); });
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { llvm::consumeError(session_.endSession()); }

  /// Code may call SLEEF, the C library, the compiler's support library and `print_values`.
  void provide_symbols() {
    for (const char* library : {LANEFUSE_SLEEF, "libm.so.6", "libgcc_s.so.1"}) {
      support_.addGenerator(
          require<DeviceUnavailable>(orc::DynamicLibrarySearchGenerator::Load(library, '\0'),
                                     fmt::format("load {}", library)));
    }
    const orc::ExecutorSymbolDef print(orc::ExecutorAddr::fromPtr(&print_values),
                                       llvm::JITSymbolFlags::Exported);
    require<DeviceUnavailable>(
        support_.define(orc::absoluteSymbols({{session_.intern(print_symbol), print}})),
        "start LLVM's JIT");
  }

  orc::JITDylib& create_library() {
    const std::scoped_lock lock(mutex_);
    orc::JITDylib& library = session_.createBareJITDylib(std::to_string(++libraries_));
    library.addToLinkOrder(support_);
    return library;
  }

  Entry link(orc::JITDylib& library, std::string_view object) {
    const std::scoped_lock lock(mutex_);
    require<CompileError>(layer_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)),
                          "read a kernel's machine code");
    auto entry = session_.lookup({&library}, entry_symbol);
    if (entry) return entry->getAddress().toPtr<Entry>();
    fail<CompileError>("cannot link a kernel's machine code: {} {}", toString(entry.takeError()),
                       std::exchange(cause_, {}));
  }

  void remove(orc::JITDylib& library) {
    const std::scoped_lock lock(mutex_);
    llvm::consumeError(session_.removeJITDylib(library));
  }

 private:
  std::mutex mutex_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib& support_ = session_.createBareJITDylib("support");
  std::uint64_t libraries_ = 0;
  /// Why linking failed, which LLVM reports apart from the failure.
  std::string cause_;
};

Linker::Linker() : session_(std::make_shared<Session>()) { session_->provide_symbols(); }

std::shared_ptr<const Linker::Code> Linker::link(std::string_view object) const {
  orc::JITDylib& library = session_->create_library();
  const std::shared_ptr<Code> code(new Code, [session = session_, &library](const Code* dropped) {
    session->remove(library);
    delete dropped;
  });
  code->entry = session_->link(library, object);
  return code;
}

}  // namespace lanefuse::cpu
