// Finds the bitcode in each input, and chooses the members of archives.

#include "LinkInputs.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

#include <vector>

using namespace llvm;
using object::BasicSymbolRef;

static constexpr StringLiteral noBitcode =
    "holds no bitcode; compile it with -fembed-bitcode or -flto";

static bool hasMagic(StringRef contents, file_magic magic) {
  return identify_magic(contents) == magic;
}

bool mlir::autodiff::isBinaryInput(MemoryBufferRef input) {
  return is_contained({file_magic::archive, file_magic::elf_relocatable,
                       file_magic::elf_executable,
                       file_magic::elf_shared_object, file_magic::macho_object},
                      identify_magic(input.getBuffer()));
}

/// The bitcode that `file` is or embeds; empty if there is none.
static Expected<StringRef> findBitcode(MemoryBufferRef file) {
  if (hasMagic(file.getBuffer(), file_magic::bitcode))
    return file.getBuffer();
  auto object = object::ObjectFile::createObjectFile(file);
  if (!object)
    return object.takeError();
  for (const object::SectionRef &section : (*object)->sections()) {
    Expected<StringRef> name = section.getName();
    if (!name)
      return name.takeError();
    if (!is_contained({".llvmbc", ".llvm.lto", "__bitcode"}, *name))
      continue;
    // With -fembed-bitcode=marker the section is only a placeholder.
    Expected<StringRef> contents = section.getContents();
    if (!contents || hasMagic(*contents, file_magic::bitcode))
      return contents;
  }
  return StringRef();
}

namespace {
/// A member of an archive that has not been taken yet.
struct Member {
  std::string name;
  StringRef bitcode;
  StringSet<> definitions;
};

class Program {
public:
  explicit Program(LLVMContext &context) : context(context) {}

  Error add(MemoryBufferRef input);
  Error takeMembers(bool all);

  std::unique_ptr<Module> module;

private:
  Error link(std::unique_ptr<Module> next);
  Error addText(MemoryBufferRef input);
  Error addBitcode(MemoryBufferRef bitcode);
  Error addSection(MemoryBufferRef section);
  Error addArchive(MemoryBufferRef input);
  Error addMember(const object::Archive::Child &child, StringRef archive);
  bool needs(const Member &member) const;

  LLVMContext &context;
  /// A thin archive owns the contents of its members.
  std::vector<std::unique_ptr<object::Archive>> archives;
  std::vector<Member> members;
};
} // namespace

/// LLVM's readers abort on some invalid modules, such as any with debug
/// information.
static void exitWithError(void *input, const char *reason, bool) {
  WithColor::error(errs(),
                   static_cast<MemoryBufferRef *>(input)->getBufferIdentifier())
      << "invalid LLVM IR: " << reason << "\n";
  sys::Process::Exit(1, /*NoCleanup=*/true);
}

/// These say how a file was to be linked, and would conflict between files.
static void dropLTOFlags(Module &module) {
  NamedMDNode *flags = module.getModuleFlagsMetadata();
  if (!flags)
    return;
  SmallVector<MDNode *> all(flags->operands());
  flags->clearOperands();
  for (MDNode *flag : all)
    if (!is_contained({"EnableSplitLTOUnit", "ThinLTO", "UnifiedLTO"},
                      cast<MDString>(flag->getOperand(1))->getString()))
      flags->addOperand(flag);
}

Error Program::link(std::unique_ptr<Module> next) {
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(*next, &stream))
    return createStringError("invalid LLVM IR: " + StringRef(problems).rtrim());
  dropLTOFlags(*next);
  if (!module)
    module = std::move(next);
  else if (Linker::linkModules(*module, std::move(next)))
    return createStringError("cannot be linked with the inputs before it");
  return Error::success();
}

Error Program::addText(MemoryBufferRef input) {
  ScopedFatalErrorHandler handler(exitWithError, &input);
  SMDiagnostic diagnostic;
  if (std::unique_ptr<Module> parsed = parseIR(input, diagnostic, context))
    return link(std::move(parsed));
  diagnostic.print(nullptr, errs());
  return createStringError("cannot be read as LLVM IR");
}

/// A ThinLTO file may be split into two modules.
Error Program::addBitcode(MemoryBufferRef bitcode) {
  ScopedFatalErrorHandler handler(exitWithError, &bitcode);
  Expected<std::vector<BitcodeModule>> parts = getBitcodeModuleList(bitcode);
  if (!parts)
    return parts.takeError();
  if (parts->empty())
    return createStringError(noBitcode);
  for (BitcodeModule &part : *parts) {
    Expected<std::unique_ptr<Module>> parsed = part.parseModule(context);
    if (!parsed)
      return parsed.takeError();
    if (Error error = link(std::move(*parsed)))
      return error;
  }
  return Error::success();
}

/// Takes the first bitcode file off `bytes`, and the padding after it. After
/// its magic number come blocks, each with its length in its second word.
static StringRef takeFirstFile(StringRef &bytes) {
  constexpr size_t word = 4;
  size_t end = word;
  while (end + 2 * word <= bytes.size() && bytes[end] != '\0' &&
         !hasMagic(bytes.substr(end), file_magic::bitcode))
    end += word *
           (2 + size_t{support::endian::read32le(&bytes.data()[end + word])});
  StringRef file = bytes.take_front(end);
  bytes = bytes.substr(end).ltrim('\0');
  return file;
}

/// `ld -r` joins the sections of its inputs, so there may be several files.
Error Program::addSection(MemoryBufferRef section) {
  for (StringRef rest = section.getBuffer(); !rest.empty();)
    if (Error error =
            addBitcode({takeFirstFile(rest), section.getBufferIdentifier()}))
      return error;
  return Error::success();
}

/// An archive need not have an index, so each member is asked.
static Error listDefinitions(MemoryBufferRef file, StringSet<> &names) {
  LLVMContext context;
  auto symbols = object::SymbolicFile::createSymbolicFile(
      file, file_magic::unknown, &context);
  if (!symbols)
    return symbols.takeError();
  for (const BasicSymbolRef &symbol : (*symbols)->symbols()) {
    Expected<uint32_t> flags = symbol.getFlags();
    if (!flags)
      return flags.takeError();
    if (!(*flags & BasicSymbolRef::SF_Global) ||
        (*flags & BasicSymbolRef::SF_Undefined))
      continue;
    std::string name;
    raw_string_ostream stream(name);
    if (Error error = symbol.printName(stream))
      return error;
    names.insert(name);
  }
  return Error::success();
}

Error Program::addMember(const object::Archive::Child &child,
                         StringRef archive) {
  Expected<MemoryBufferRef> file = child.getMemoryBufferRef();
  if (!file)
    return file.takeError();
  if (!hasMagic(file->getBuffer(), file_magic::bitcode) &&
      !mlir::autodiff::isBinaryInput(*file))
    return Error::success();
  Member &member = members.emplace_back();
  member.name = (archive + "(" + file->getBufferIdentifier() + ")").str();
  if (Error error = findBitcode(*file).moveInto(member.bitcode))
    return error;
  return listDefinitions(*file, member.definitions);
}

Error Program::addArchive(MemoryBufferRef input) {
  if (Error error =
          object::Archive::create(input).moveInto(archives.emplace_back()))
    return error;
  size_t first = members.size();
  Error failure = Error::success();
  for (const object::Archive::Child &child : archives.back()->children(failure))
    if (Error error = addMember(child, input.getBufferIdentifier()))
      return joinErrors(std::move(error), std::move(failure));
  if (failure)
    return failure;
  if (all_of(drop_begin(members, first),
             [](const Member &member) { return member.bitcode.empty(); }))
    return createStringError("this archive " + noBitcode);
  return Error::success();
}

Error Program::add(MemoryBufferRef input) {
  StringRef contents = input.getBuffer();
  if (hasMagic(contents, file_magic::archive))
    return addArchive(input);
  if (hasMagic(contents, file_magic::bitcode))
    return addBitcode(input);
  if (!mlir::autodiff::isBinaryInput(input))
    return addText(input);
  if (!hasMagic(contents, file_magic::elf_relocatable) &&
      !hasMagic(contents, file_magic::macho_object))
    return createStringError("this file is linked already; pass the objects "
                             "that it was made from");
  Expected<StringRef> bitcode = findBitcode(input);
  if (!bitcode)
    return bitcode.takeError();
  if (bitcode->empty())
    return createStringError("this object " + noBitcode);
  return addSection({*bitcode, input.getBufferIdentifier()});
}

bool Program::needs(const Member &member) const {
  return any_of(member.definitions.keys(), [&](StringRef name) {
    const GlobalValue *symbol = module->getNamedValue(name);
    return symbol && symbol->isDeclarationForLinker() &&
           !symbol->hasExternalWeakLinkage();
  });
}

static Error inFile(StringRef name, Error error) {
  return error ? createFileError(name, std::move(error)) : Error::success();
}

Error Program::takeMembers(bool all) {
  all |= !module;
  auto isWanted = [&](const Member &member) { return all || needs(member); };
  // Starting over gives each symbol to the first member that has it.
  for (auto next = find_if(members, isWanted); next != members.end();
       next = find_if(members, isWanted)) {
    Member member = std::move(*next);
    members.erase(next);
    if (member.bitcode.empty())
      WithColor::warning(errs(), member.name)
          << "this member holds no bitcode, so it is left out; pass its "
             "archive to the final link too\n";
    else if (Error error = addSection({member.bitcode, member.name}))
      return inFile(member.name, std::move(error));
  }
  return Error::success();
}

static Error addAll(Program &program, ArrayRef<MemoryBufferRef> inputs,
                    bool wholeArchives) {
  for (MemoryBufferRef input : inputs)
    if (Error error = program.add(input))
      return inFile(input.getBufferIdentifier(), std::move(error));
  return program.takeMembers(wholeArchives);
}

std::unique_ptr<Module>
mlir::autodiff::linkInputs(ArrayRef<MemoryBufferRef> inputs, bool wholeArchives,
                           LLVMContext &context) {
  Program program(context);
  Error error = addAll(program, inputs, wholeArchives);
  if (!error)
    return std::move(program.module);
  handleAllErrors(std::move(error), [](const FileError &failure) {
    WithColor::error(errs(), failure.getFileName())
        << failure.messageWithoutFileInfo() << "\n";
  });
  return nullptr;
}
