#include "Routines.h"

#include "../Library.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::mpi;

namespace {
struct Routine {
  /// Separated by spaces.
  StringLiteral names;
  StringLiteral signature;
  RoutineCode code = CodePassive;
};

struct Datatype {
  /// The end of its symbol in Open MPI, and its number in Fortran there.
  StringLiteral symbol;
  uint32_t openMPI;
  uint32_t mpich;
  Content content;
};
} // namespace

static constexpr Routine routines[] = {
    {"send rsend", "Sntdgc", CodeSend},
    {"ssend", "Sntdgc", CodeSsend},
    {"bsend", "Sntdgc", CodeBsend},
    {"isend irsend", "Sntdgcq", CodeSend},
    {"issend", "Sntdgcq", CodeSsend},
    {"ibsend", "Sntdgcq", CodeBsend},
    {"recv", "Rmushcz", CodeSend},
    {"irecv", "Rmushcq", CodeSend},
    {"sendrecv", "SntdgRmushcz", CodeSend},
    {"sendrecv_replace", "Bntdgshcz", CodeSend},
    {"probe", "shcz", CodeProbe},
    {"iprobe", "shcfz", CodeProbe},
    {"get_count", "ptx", CodeGetCount},
    {"get_elements", "ptx", CodeGetElements},
    {"wait", "qz", CodeCompleteAll},
    {"test", "qfz", CodeCompleteAll},
    {"waitall", "kqZ", CodeCompleteAll},
    {"testall", "kqfZ", CodeCompleteAll},
    {"waitany", "kqxz", CodeCompleteAny},
    {"testany", "kqxfz", CodeCompleteAny},
    {"waitsome", "kqxXZ", CodeWaitSome},
    {"testsome", "kqxXZ", CodeTestSome},
    {"request_free", "q", CodeRequestFree},
    {"comm_free", "H", CodeCommFree},

    {"bcast", "Bntrc", CodeBcast},
    {"gather", "SntRmurc", CodeGather},
    {"gatherv", "SntRMEurc", CodeGather},
    {"scatter", "SntRmurc", CodeScatter},
    {"scatterv", "SNDtRmurc", CodeScatter},
    {"allgather", "SntRmuc", CodeAllgather},
    {"allgatherv", "SntRMEuc", CodeAllgather},
    {"alltoall", "SntRmuc", CodeAlltoall},
    {"alltoallv", "SNDtRMEuc", CodeAlltoall},
    {"reduce", "SRntorc", CodeReduce},
    {"allreduce", "SRntoc", CodeAllreduce},
    {"reduce_scatter", "SRNtoc", CodeReduceScatter},
    {"reduce_scatter_block", "SRntoc", CodeReduceScatter},
    {"scan", "SRntoc", CodeScan},
    {"exscan", "SRntoc", CodeExscan},

    {"wtime wtick", ""},
    {"barrier", "-"},
    {"abort comm_set_errhandler", "--"},
    {"initialized finalized query_thread is_thread_main", "x"},
    {"comm_rank comm_size comm_remote_size comm_test_inter group_rank "
     "group_size type_size cartdim_get topo_test error_class",
     "-x"},
    {"comm_compare group_compare", "--x"},
    {"get_version", "xx"},
    {"get_processor_name get_library_version", "wx"},
    {"error_string comm_get_name type_get_name", "-wx"},
    {"comm_get_attr", "--wx"},
    {"dims_create", "-kX"},
    {"cart_shift", "---xx"},
    {"cart_coords", "--kX"},
    {"cart_rank", "-px"},
    {"cart_get", "-kXXX"},
    {"cart_create", "--pp-H"},
    {"cart_sub", "-pH"},
    {"comm_dup comm_group type_dup", "-H"},
    {"comm_create intercomm_merge group_union group_intersection "
     "group_difference type_contiguous",
     "--H"},
    {"comm_split comm_create_group type_create_resized", "---H"},
    {"comm_split_type type_vector type_create_hvector", "----H"},
    {"intercomm_create", "-----H"},
    {"group_incl group_excl", "--pH"},
    {"group_translate_ranks", "-kp-X"},
    {"group_free type_commit type_free", "H"},
    {"type_indexed type_create_hindexed", "-pp-H"},
    {"type_create_indexed_block type_create_hindexed_block", "--p-H"},
    {"type_create_struct", "-pppH"},
    {"type_create_subarray", "-ppp--H"},
    {"type_get_extent type_get_true_extent", "-aa"},
    {"get_address", "pa"},
    {"pack_size", "---x"},
    {"ibarrier", "-q"},
    {"comm_set_name type_set_name", "-p"},
    {"comm_set_info", "--"},
    {"comm_dup_with_info", "--H"},
    {"comm_get_errhandler", "-H"},
    {"info_create info_free op_free errhandler_free comm_get_parent", "H"},
    {"info_set", "-pp"},
    {"type_size_x", "-a"},
    {"group_range_incl group_range_excl", "--pH"},
    {"test_cancelled", "px"},
};

/// Any other datatype is looked at when the program runs.
static constexpr Datatype datatypes[] = {
    {"double", 46, 0x4c00080b, Content::Doubles},
    {"dblprec", 17, 0x4c00081f, Content::Doubles},
    {"real8", 15, 0x4c000829, Content::Doubles},
    {"float", 45, 0x4c00040a, Content::Floats},
    {"real", 13, 0x4c00041c, Content::Floats},
    {"real4", 14, 0x4c000427, Content::Floats},
    {"int", 39, 0x4c000405, Content::Integers},
    {"unsigned", 40, 0x4c000406, Content::Integers},
    {"long", 41, 0x4c000807, Content::Integers},
    {"unsigned_long", 42, 0x4c000808, Content::Integers},
    {"long_long_int", 43, 0x4c000809, Content::Integers},
    {"unsigned_long_long", 44, 0x4c000819, Content::Integers},
    {"short", 37, 0x4c000203, Content::Integers},
    {"int32_t", 62, 0x4c000439, Content::Integers},
    {"uint32_t", 63, 0x4c00043d, Content::Integers},
    {"int64_t", 64, 0x4c00083a, Content::Integers},
    {"uint64_t", 65, 0x4c00083e, Content::Integers},
    {"2int", 52, 0x4c000816, Content::Integers},
    {"c_bool", 68, 0x4c00013f, Content::Integers},
    {"cxx_bool", 54, 0x4c000133, Content::Integers},
    {"integer", 7, 0x4c00041b, Content::Integers},
    {"integer4", 10, 0x4c000430, Content::Integers},
    {"integer8", 11, 0x4c000831, Content::Integers},
    {"logical", 6, 0x4c00041d, Content::Integers},
    {"byte", 1, 0x4c00010d, Content::Bytes},
    {"packed", 2, 0x4c00010f, Content::Bytes},
    {"char", 34, 0x4c000101, Content::Bytes},
    {"unsigned_char", 35, 0x4c000102, Content::Bytes},
    {"uint8_t", 59, 0x4c00013b, Content::Bytes},
    {"character", 5, 0x4c00011a, Content::Bytes},
};

std::string Name::str() const {
  return "MPI_" + StringRef(routine).take_front().upper() + routine.substr(1);
}

static std::optional<Name> parseName(StringRef name) {
  name.consume_front("\1");
  if (name.consume_front("MPI_") || name.consume_front("PMPI_"))
    return name.empty() ? std::optional<Name>() : Name{name.lower(), false};
  if ((name.consume_front("mpi_") || name.consume_front("pmpi_")) &&
      name.consume_back("_") && !name.empty())
    return Name{name.str(), true};
  return std::nullopt;
}

std::optional<Name> mpi::nameOf(Operation *op) {
  auto call = dyn_cast<CallOpInterface>(op);
  auto callee = dyn_cast_if_present<SymbolRefAttr>(
      call ? call.getCallableForCallee() : CallInterfaceCallable());
  return parseName(callee ? callee.getLeafReference().getValue() : "");
}

SmallVector<unsigned, 2> mpi::datatypeParameters(StringRef symbol) {
  SmallVector<unsigned, 2> found;
  std::optional<Name> name = parseName(symbol);
  if (!name)
    return found;
  for (const Routine &routine : routines)
    if (isListed(routine.names, name->routine) &&
        routine.signature.find_first_of("SRB") != StringRef::npos)
      for (auto [position, letter] : llvm::enumerate(routine.signature))
        if (letter == 't' || letter == 'u')
          found.push_back(position);
  return found;
}

/// Fortran appends the error code, and the lengths of any strings.
static bool fits(StringRef signature, Operation *op, bool isFortran) {
  size_t count = signature.size() + (isFortran && !signature.empty());
  if (isFortran ? op->getNumOperands() < count : op->getNumOperands() != count)
    return false;
  return llvm::all_of(llvm::seq(count), [&](size_t index) {
    Type type = op->getOperand(index).getType();
    return isa<LLVM::LLVMPointerType>(type) ||
           (!isFortran && type.isSignlessInteger() &&
            StringRef("nmtudgshcrok-").contains(signature[index]));
  });
}

std::optional<Call> Call::match(Operation *op) {
  std::optional<Name> name = nameOf(op);
  if (!name)
    return std::nullopt;
  for (const Routine &routine : routines)
    if (isListed(routine.names, name->routine) &&
        fits(routine.signature, op, name->isFortran))
      return Call{op, *name, routine.code, routine.signature};
  return std::nullopt;
}

/// The constant that Fortran passes at `address`, in a variable or a global.
static IntegerAttr constantAt(Value address) {
  if (auto symbol = address.getDefiningOp<LLVM::AddressOfOp>()) {
    auto global = SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(
        symbol, symbol.getGlobalNameAttr());
    return global && global.getConstant()
               ? dyn_cast_if_present<IntegerAttr>(global.getValueOrNull())
               : nullptr;
  }
  IntegerAttr found;
  if (!address.getDefiningOp<LLVM::AllocaOp>())
    return found;
  for (OpOperand &use : address.getUses()) {
    Operation *user = use.getOwner();
    auto store = dyn_cast<LLVM::StoreOp>(user);
    std::optional<Call> call = Call::match(user);
    if (isa<LLVM::LoadOp, LLVM::LifetimeStartOp, LLVM::LifetimeEndOp>(user) ||
        (call && use.getOperandNumber() < call->signature.size() &&
         StringRef("nmtu").contains(call->signature[use.getOperandNumber()])))
      continue;
    IntegerAttr stored;
    if (!store || !matchPattern(store.getValue(), m_Constant(&stored)) ||
        (found && found != stored))
      return nullptr;
    found = stored;
  }
  return found;
}

static std::optional<uint32_t> constantOf(Value argument, bool isFortran) {
  IntegerAttr value;
  if (isFortran)
    value = constantAt(argument);
  else
    matchPattern(argument, m_Constant(&value));
  if (!value)
    return std::nullopt;
  return static_cast<uint32_t>(value.getValue().getLimitedValue());
}

static StringRef symbolAt(Value address) {
  auto symbol = address.getDefiningOp<LLVM::AddressOfOp>();
  return symbol ? symbol.getGlobalName() : "";
}

static Content contentOf(Value datatype, bool isFortran) {
  std::optional<uint32_t> number = constantOf(datatype, isFortran);
  StringRef symbol = symbolAt(datatype);
  bool isSymbol = symbol.consume_front("ompi_mpi_");
  for (const Datatype &known : datatypes)
    if (number == known.mpich || (isFortran && number == known.openMPI) ||
        (isSymbol && symbol == known.symbol))
      return known.content;
  return Content::Unknown;
}

/// Whether `address` is null, or says "in place" or "no status".
static bool isSpecial(Value address) {
  while (auto offset = address.getDefiningOp<LLVM::GEPOp>())
    address = offset.getBase();
  if (auto cast = address.getDefiningOp<LLVM::IntToPtrOp>())
    return matchPattern(cast.getArg(), m_Constant());
  return address.getDefiningOp<LLVM::ZeroOp>() ||
         isListed("mpi_fortran_* mpipriv*", symbolAt(address));
}

SmallVector<Buffer, 2> Call::buffers() const {
  // One count or datatype alone serves both sides.
  auto argument = [&](StringRef own, StringRef other) {
    size_t index = signature.find_first_of(own);
    return op->getOperand(
        index == StringRef::npos ? signature.find_first_of(other) : index);
  };
  bool hasBlocks =
      code > CodeBcast && code != CodeReduce && code != CodeAllreduce;
  SmallVector<Buffer, 2> found;
  for (bool isReceived : {false, true}) {
    size_t index = signature.find_first_of(isReceived ? "RB" : "SB");
    if (index == StringRef::npos || isSpecial(op->getOperand(index)))
      continue;
    Value type = argument(isReceived ? "u" : "t", "t");
    bool isScalar =
        !hasBlocks &&
        constantOf(argument(isReceived ? "m" : "n", "n"), name.isFortran) == 1;
    found.push_back({op->getOperand(index), isReceived,
                     contentOf(type, name.isFortran), isScalar});
  }
  return found;
}

SmallVector<Value> Call::outputs() const {
  SmallVector<Value> found;
  for (auto [letter, operand] : llvm::zip_first(signature, op->getOperands()))
    if (StringRef("qzZfxXaHw").contains(letter) && !isSpecial(operand))
      found.push_back(operand);
  if (name.isFortran && !signature.empty())
    found.push_back(op->getOperand(signature.size()));
  return found;
}

StringRef mpi::remedyForHiddenData(const Name &name) {
  static constexpr std::pair<StringLiteral, StringLiteral> rows[] = {
      {"start startall", "use MPI_Isend and MPI_Irecv"},
      {"put get accumulate get_accumulate fetch_and_op compare_and_swap rput "
       "rget raccumulate rget_accumulate win_fence win_post win_sync",
       "use sends and receives"},
      {"mprobe improbe mrecv imrecv", "use MPI_Probe and MPI_Recv"},
      {"isendrecv*", "use MPI_Isend and MPI_Irecv"},
      {"request_get_status", "use MPI_Test"},
      {"cancel", "let a message match the request"},
      {"finalize comm_disconnect",
       "call it after the differentiated function has returned"},
  };
  for (auto [names, remedy] : rows)
    if (isListed(names, name.routine))
      return remedy;
  return "";
}
