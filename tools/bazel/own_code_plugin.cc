// A Clang plugin that limits clang-tidy's walk to the declarations of this
// project's files. clang-tidy reports nothing from the system's headers, but
// would load and walk all of them for each source file, which is two thirds of
// its time.

#include <memory>
#include <string>
#include <vector>

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

namespace drawbridge {
namespace {

class ScopeLimiter : public clang::ASTConsumer {
 public:
  void HandleTranslationUnit(clang::ASTContext& context) override {
    const clang::SourceManager& sources = context.getSourceManager();
    std::vector<clang::Decl*> scope;
    // noload_decls() leaves a precompiled header's declarations unread.
    for (clang::Decl* declaration :
         context.getTranslationUnitDecl()->noload_decls()) {
      if (!sources.isInSystemHeader(declaration->getLocation())) {
        scope.push_back(declaration);
      }
    }
    context.setTraversalScope(scope);
  }
};

class OwnCodePlugin : public clang::PluginASTAction {
 public:
  bool ParseArgs(const clang::CompilerInstance&,
                 const std::vector<std::string>&) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(
      clang::CompilerInstance&, llvm::StringRef) override {
    return std::make_unique<ScopeLimiter>();
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): Clang finds it so.
const clang::FrontendPluginRegistry::Add<OwnCodePlugin> kRegistration(
    "own-code", "Skips the declarations of system headers");

}  // namespace
}  // namespace drawbridge
