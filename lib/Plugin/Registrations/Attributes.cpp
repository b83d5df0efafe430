// Teaches Clang the convention's attributes, by rewriting each as `annotate`,
// and keeps it from dropping what the pass must see.
//
// The build makes every reference to Clang in this file weak, so that the
// plugin still loads in opt and lld. There, none of this code runs.

#include "Registrations.h"

#include "../Copy/TrackLines.h"
#include "../Device/Libdevice.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/Attr.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/Lexer.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace clang;

namespace clang {
// Null unless the host is Clang.
[[gnu::weak]] const std::list<std::unique_ptr<ParsedAttrInfo>> &
getAttributePluginInstances();
} // namespace clang

namespace {
struct AttributeKind {
  /// Also the text of the annotation.
  const char *name;
  const char *scopedName;
  bool appliesToGlobals;
  bool takesName;
};
} // namespace

static constexpr AttributeKind attributeKinds[] = {
    {"enzyme_inactive", "enzyme::inactive", true, false},
    {"enzyme_function_like", "enzyme::function_like", false, true},
    {"enzyme_nofree", "enzyme::nofree", true, false},
    {"enzyme_shouldrecompute", "enzyme::shouldrecompute", false, false},
};

template <unsigned N>
static void reject(Sema &sema, const ParsedAttr &attribute,
                   const char (&message)[N]) {
  sema.Diag(attribute.getLoc(), sema.getDiagnostics().getCustomDiagID(
                                    DiagnosticsEngine::Error, message))
      << attribute;
}

static bool isGlobalVariable(const Decl *declaration) {
  const auto *variable = dyn_cast<VarDecl>(declaration);
  return variable && variable->hasGlobalStorage();
}

/// Clang skips the arguments of a plugin's attribute in brackets, so this reads
/// `("name")` from the source.
static StringRef readSkippedName(const ParsedAttr &attribute, Sema &sema) {
  SourceManager &sources = sema.getSourceManager();
  SourceLocation loc = sources.getSpellingLoc(attribute.getRange().getEnd());
  StringRef name;
  for (tok::TokenKind kind :
       {tok::l_paren, tok::string_literal, tok::r_paren}) {
    std::optional<Token> token =
        Lexer::findNextToken(loc, sources, sema.getLangOpts());
    if (!token || token->isNot(kind))
      return "";
    if (kind == tok::string_literal)
      name = StringRef(token->getLiteralData(), token->getLength()).trim('"');
    loc = token->getLocation();
  }
  return name;
}

/// The only argument of `attribute` if that is a string, or else nothing.
static StringRef nameArgument(const ParsedAttr &attribute, Sema &sema) {
  if (attribute.getNumArgs() == 0)
    return readSkippedName(attribute, sema);
  const auto *text = dyn_cast_or_null<clang::StringLiteral>(
      attribute.isArgExpr(0) ? attribute.getArgAsExpr(0)->IgnoreParenCasts()
                             : nullptr);
  return text && text->getCharByteWidth() == 1 ? text->getString() : "";
}

namespace {
template <size_t Index>
struct Attribute : ParsedAttrInfo {
  static constexpr AttributeKind kind = attributeKinds[Index];
  static constexpr Spelling spellings[] = {
      {ParsedAttr::AS_GNU, kind.name},
      {ParsedAttr::AS_C23, kind.name},
      {ParsedAttr::AS_CXX11, kind.name},
      {ParsedAttr::AS_C23, kind.scopedName},
      {ParsedAttr::AS_CXX11, kind.scopedName}};

  Attribute() {
    Spellings = spellings;
    OptArgs = kind.takesName ? 1 : 0;
  }

  bool diagAppertainsToDecl(Sema &sema, const ParsedAttr &attribute,
                            const Decl *subject) const override {
    if (isa<FunctionDecl>(subject) ||
        (kind.appliesToGlobals && isGlobalVariable(subject)))
      return true;
    if (kind.appliesToGlobals)
      reject(sema, attribute, "%0 belongs on a function or a global variable");
    else
      reject(sema, attribute, "%0 belongs on a function");
    return false;
  }

  AttrHandling handleDeclAttribute(Sema &sema, Decl *subject,
                                   const ParsedAttr &attribute) const override {
    std::string text = kind.name;
    if (kind.takesName) {
      StringRef name = nameArgument(attribute, sema);
      if (name.empty()) {
        reject(sema, attribute,
               "%0 takes the name of a math function, as in (\"sin\"); "
               "in brackets, the name cannot come from a macro");
        return AttributeNotApplied;
      }
      text += ("=" + name).str();
    }
    subject->addAttr(AnnotateAttr::Create(sema.Context, text, nullptr, 0,
                                          attribute.getRange()));
    return AttributeApplied;
  }
};
} // namespace

/// Clang emits an unused variable only if other files can see it.
static void keepRegistrations(Decl &declaration) {
  if (auto *variable = dyn_cast<VarDecl>(&declaration)) {
    if (variable->getIdentifier() && variable->hasInit() &&
        enzyme_mlir::isRegistration(variable->getName()))
      variable->addAttr(UsedAttr::CreateImplicit(variable->getASTContext()));
  } else if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl, CXXRecordDecl>(
                 declaration)) {
    for (Decl *member : cast<DeclContext>(declaration).noload_decls())
      keepRegistrations(*member);
  }
}

/// Clang drops the annotations of a variable that it does not define, and may
/// miss those that a function gets after its first declaration.
static bool mayLoseAnnotations(const Decl &declaration) {
  if (const auto *variable = dyn_cast<VarDecl>(&declaration))
    return variable->hasGlobalStorage() && !variable->getDefinition();
  const auto *function = dyn_cast<FunctionDecl>(&declaration);
  return function && !isa<CXXMethodDecl>(function) && !function->isDefined() &&
         function->getPreviousDecl();
}

/// A new variable that has the annotation `text`, with `subject` as argument.
static VarDecl *createCarrier(const ValueDecl &subject, StringRef text,
                              unsigned number) {
  ASTContext &context = subject.getASTContext();
  SourceLocation loc = subject.getLocation();
  APValue address(&subject, CharUnits::Zero(), APValue::NoLValuePath());
  Expr *argument = ConstantExpr::Create(
      context,
      new (context) OpaqueValueExpr(loc, context.VoidPtrTy, VK_PRValue),
      address);
  std::string name =
      (enzyme_mlir::carrierPrefix + Twine(number) + "_" +
       Twine(llvm::xxh3_64bits(subject.getQualifiedNameAsString())))
          .str();
  VarDecl *carrier = VarDecl::Create(context, context.getTranslationUnitDecl(),
                                     loc, loc, &context.Idents.get(name),
                                     context.IntTy, nullptr, SC_Static);
  carrier->setInit(IntegerLiteral::Create(
      context, context.MakeIntValue(0, context.IntTy), context.IntTy, loc));
  carrier->addAttr(UsedAttr::CreateImplicit(context));
  carrier->addAttr(NoDebugAttr::CreateImplicit(context));
  carrier->addAttr(AnnotateAttr::CreateImplicit(context, text, &argument, 1));
  // A precompiled header must keep it too.
  context.getTranslationUnitDecl()->addHiddenDecl(carrier);
  return carrier;
}

/// Only Clang knows where libdevice is.
static void relinkLibdevice(CodeGenOptions &options) {
  for (const CodeGenOptions::BitcodeFileToLink &file : options.LinkBitcodeFiles)
    if (llvm::sys::path::filename(file.Filename).starts_with("libdevice"))
      options.PassBuilderCallbacks.emplace_back(
          [path = file.Filename](llvm::PassBuilder &builder) {
            enzyme_mlir::linkLibdeviceAfterStart(builder, path);
          });
}

namespace {
/// Sees each declaration before the code generator does.
class Keeper : public ASTConsumer, ASTMutationListener {
public:
  explicit Keeper(CompilerInstance &compiler) : compiler(compiler) {}

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group)
      keepRegistrations(*declaration);
    return true;
  }

  ASTMutationListener *GetASTMutationListener() override { return this; }

  void DeclarationMarkedUsed(const Decl *declaration) override {
    if (isa<FunctionDecl>(declaration) || isGlobalVariable(declaration))
      used.push_back(cast<ValueDecl>(declaration));
  }

  void HandleTranslationUnit(ASTContext &) override {
    unsigned count = 0;
    for (const ValueDecl *declaration : std::exchange(used, {})) {
      const Decl &latest = *declaration->getMostRecentDecl();
      for (const auto *mark : latest.specific_attrs<AnnotateAttr>())
        if (mark->getAnnotation().starts_with("enzyme_") &&
            mark->args_size() == 0 && mayLoseAnnotations(latest))
          compiler.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(
              createCarrier(*declaration, mark->getAnnotation(), count++)));
    }
  }

private:
  CompilerInstance &compiler;
  std::vector<const ValueDecl *> used;
};

struct KeeperAction : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 StringRef) override {
    enzyme_mlir::trackLines(compiler);
    relinkLibdevice(compiler.getCodeGenOpts());
    return std::make_unique<Keeper>(compiler);
  }

  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};
} // namespace

template <size_t Index>
static void registerAttribute() {
  static ParsedAttrInfoRegistry::Add<Attribute<Index>> entry(
      attributeKinds[Index].name, "");
  if constexpr (Index > 0)
    registerAttribute<Index - 1>();
}

/// Clang loads pass plugins before it parses.
[[gnu::constructor]] static void registerWithClang() {
  if (!getAttributePluginInstances)
    return;
  registerAttribute<std::size(attributeKinds) - 1>();
  static FrontendPluginRegistry::Add<KeeperAction> entry(
      "enzyme", "Keeps the registrations and marks of EnzymeMLIR");
}
