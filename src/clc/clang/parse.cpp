// Runs Clang's preprocessor and parser within the limits, and lowers each kernel that they find.

#include <exception>

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Parse/Parser.h>
#include <llvm/Support/thread.h>

#include "clc/clang/lowering.hpp"
#include "clc/limits.hpp"
#include "clc/options.hpp"
#include "clc/refusal.hpp"
#include "clc/translate.hpp"

namespace lanefuse::clc {

namespace {

/// Clang's opencl-c-base.h, as it was when Lanefuse was built.
constexpr std::string_view base_header =
#include <opencl_base_header.inc>
    ;
constexpr const char* base_header_name = "/lanefuse/opencl-c-base.h";

/// Only what is touched is ever mapped.
constexpr unsigned stack_bytes = 512 << 20;
/// More than `max_depth` levels need. AddressSanitizer cannot follow a throw across 64 MiB.
constexpr std::ptrdiff_t parser_stack_bytes = 60 << 20;

/// Sees each token. Clang has no way to be stopped, so it throws through Clang's frames; what those
/// alone owned is lost.
class TokenLimits {
 public:
  explicit TokenLimits(const clang::Sema& sema)
      : sema_(sema), stack_start_(static_cast<const char*>(__builtin_frame_address(0))) {}

  void operator()(const clang::Token& token) {
    follow_statement(token.getKind());
    if (++tokens_ > max_tokens) {
      refuse_at(locate(token),
                "the source and its macros come to more than {} tokens, which is the limit",
                max_tokens);
    }
    if (statement_tokens_ > max_statement_tokens) {
      refuse_at(locate(token), "one statement has more than {} tokens, which is the limit",
                max_statement_tokens);
    }
    // A statement opens up to two scopes, and finding a name takes time for each.
    const clang::Scope* scope = sema_.getCurScope();
    if ((scope != nullptr && scope->getDepth() > 2 * max_depth + 2) ||
        stack_start_ - static_cast<const char*>(__builtin_frame_address(0)) > parser_stack_bytes) {
      refuse_depth(locate(token));
    }
  }

 private:
  void follow_statement(clang::tok::TokenKind kind) {
    namespace tok = clang::tok;
    if (kind == tok::l_brace && (previous_ == tok::equal || open_lists_ > 0)) ++open_lists_;
    if (kind == tok::r_brace && open_lists_ > 0) --open_lists_;
    const bool ends =
        kind == tok::semi || kind == tok::eod || (kind == tok::comma && open_lists_ > 0);
    statement_tokens_ = ends ? 0 : statement_tokens_ + 1;
    previous_ = kind;
  }

  [[nodiscard]] ir::Location locate(const clang::Token& token) const {
    const clang::PresumedLoc place = sema_.getSourceManager().getPresumedLoc(token.getLocation());
    if (place.isInvalid()) return {"<source>", 1, 1};
    return {place.getFilename(), place.getLine(), place.getColumn()};
  }

  const clang::Sema& sema_;
  const char* stack_start_;
  std::size_t tokens_ = 0;
  std::size_t statement_tokens_ = 0;
  /// Of initialisers.
  int open_lists_ = 0;
  clang::tok::TokenKind previous_ = clang::tok::unknown;
};

class Parse : public clang::ASTFrontendAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<clang::ASTConsumer>();
  }

  /// The parser is made here so that it is destroyed if a limit throws: the preprocessor cannot be
  /// while it has the parser's pragma handlers.
  void ExecuteAction() override {
    clang::CompilerInstance& compiler = getCompilerInstance();
    // OpenCL reserves `long long` for 128 bits, but kernels write 1ULL and mean 64.
    compiler.getTarget().LongLongWidth = compiler.getTarget().LongLongAlign = 64;
    compiler.createSema(clang::TU_Complete, nullptr);
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    preprocessor.setTokenWatcher(TokenLimits(compiler.getSema()));
    preprocessor.setPreprocessToken(true);
    clang::Parser parser(preprocessor, compiler.getSema(), false);
    preprocessor.EnterMainSourceFile();
    parser.Initialize();
    clang::Parser::DeclGroupPtrTy declarations;
    auto state = clang::Sema::ModuleImportState::NotACXX20Module;
    bool at_end = parser.ParseFirstTopLevelDecl(declarations, state);
    while (!at_end) at_end = parser.ParseTopLevelDecl(declarations, state);
  }
};

std::vector<ir::Function> lower_kernels(clang::ASTContext& context) {
  Unit unit(context);
  std::vector<ir::Function> kernels;
  for (const clang::Decl* declaration : context.getTranslationUnitDecl()->decls()) {
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    if (function != nullptr && function->hasAttr<clang::OpenCLKernelAttr>() &&
        function->doesThisDeclarationHaveABody()) {
      kernels.push_back(lower_kernel(unit, *function));
    }
  }
  return kernels;
}

Translation run_clang(const Source& source) {
  const ClangOptions options = clang_options(source);
  std::vector<const char*> arguments = {"-include", base_header_name};
  for (const std::string& each : options.arguments) arguments.push_back(each.c_str());

  std::string log;
  llvm::raw_string_ostream log_stream(log);
  const auto check = [&](bool went_well) {
    if (!went_well) throw CompileError(llvm::StringRef(log).rtrim().str());
  };
  clang::CompilerInstance compiler;
  const auto report_to_log = [&] {
    compiler.createDiagnostics(
        new clang::TextDiagnosticPrinter(log_stream, &compiler.getDiagnosticOpts()));
  };
  report_to_log();
  check(clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments,
                                                  compiler.getDiagnostics()));
  // Again, now that the options on warnings are known.
  report_to_log();
  check(compiler.createTarget());

  const std::string name = source.name.empty() || source.name == "-" ? "<source>" : source.name;
  clang::PreprocessorOptions& files = compiler.getPreprocessorOpts();
  files.addRemappedFile(base_header_name, llvm::MemoryBuffer::getMemBuffer(base_header).release());
  files.addRemappedFile(name, llvm::MemoryBuffer::getMemBufferCopy(source.text).release());

  Parse parse;
  check(parse.BeginSourceFile(compiler, {name, clang::InputKind(clang::Language::OpenCL)}));
  llvm::consumeError(parse.Execute());
  check(!compiler.getDiagnostics().hasErrorOccurred());
  std::vector<ir::Function> kernels = lower_kernels(compiler.getASTContext());
  for (ir::Function& kernel : kernels) kernel.flush_denormals = options.flush_denormals;
  return {std::move(kernels), log, options.fast_math};
}

}  // namespace

Translation translate(const Source& source) {
  if (source.text.size() > max_source_bytes) {
    fail<CompileError>("{}:1:1: error: the source has {} bytes, and the limit is {} MiB",
                       source.name, source.text.size(), max_source_bytes >> 20);
  }
  // The caller's stack may be far too small.
  Translation translation;
  std::exception_ptr failure;
  llvm::thread(std::optional(stack_bytes), [&] {
    try {
      translation = run_clang(source);
    } catch (...) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
  return translation;
}

}  // namespace lanefuse::clc
