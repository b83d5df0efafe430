// The functions that get and keep the memory of arenas. They are added to each
// module that needs them, so that programs link no runtime library.
//
// A chunk starts with the previous chunk and its own size. Each thread keeps
// one chunk between requests, as large as its last arena was in all, because
// fresh pages cost more than the rest of a gradient. That chunk is a plain
// malloc block under a pthread key whose destructor is `free`, so a thread can
// end even after the code has been unloaded.
//
// A lasting arena has no part in that. Any number of them may be alive, so each
// starts small and takes only what it needs.

#include "Lowering.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr StringLiteral prefix = "__enzyme_mlir_";

static constexpr StringLiteral runtimeSource = R"mlir(
!ptr = !llvm.ptr
llvm.func @malloc(i64) -> !ptr
llvm.func @free(!ptr)
llvm.func @mmap(!ptr, i64, i32, i32, i32, i64) -> !ptr
llvm.func @madvise(!ptr, i64, i32) -> i32
llvm.func @munmap(!ptr, i64) -> i32
// Stands for Messages::stop.
llvm.func @stop(!ptr, ...)
llvm.func @pthread_key_create(!ptr, !ptr) -> i32
llvm.func @pthread_key_delete(i32) -> i32
llvm.func @pthread_getspecific(i32) -> !ptr
llvm.func @pthread_setspecific(i32, !ptr) -> i32

llvm.mlir.global linkonce_odr @__enzyme_mlir_key_plus_one(0 : i32) : i32
llvm.mlir.global internal @__enzyme_mlir_mapping(0 : i32) : i32
llvm.mlir.global private constant @__enzyme_mlir_no_memory("%s: it holds %lu bytes and needs %lu more\0A\00")
llvm.mlir.global private constant @__enzyme_mlir_no_space("EnzymeMLIR: cannot reserve addresses for the shadow of memory behind a global pointer: %m\0A\00")

func.func private @__enzyme_mlir_key() -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %invalid = arith.constant -2 : i32
  %made = llvm.alloca %one x i32 : (i32) -> !ptr
  %slot = llvm.mlir.addressof @__enzyme_mlir_key_plus_one : !ptr
  %seen = llvm.load %slot atomic acquire {alignment = 4 : i64} : !ptr -> i32
  %unset = arith.cmpi eq, %seen, %zero : i32
  scf.if %unset {
    llvm.store %invalid, %made : i32, !ptr
    %free = llvm.mlir.addressof @free : !ptr
    %0 = llvm.call @pthread_key_create(%made, %free) : (!ptr, !ptr) -> i32
    %key = llvm.load %made : !ptr -> i32
    %offer = arith.addi %key, %one : i32
    %race = llvm.cmpxchg %slot, %zero, %offer acq_rel acquire : !ptr, i32
    %won = llvm.extractvalue %race[1] : !llvm.struct<(i32, i1)>
    scf.if %won {} else {
      %1 = llvm.call @pthread_key_delete(%key) : (i32) -> i32
    }
  }
  %now = llvm.load %slot atomic acquire {alignment = 4 : i64} : !ptr -> i32
  %key = arith.subi %now, %one : i32
  return %key : i32
}

// The size of a chunk, or 0 for null.
func.func private @__enzyme_mlir_size(%chunk: !ptr) -> i64 {
  %null = llvm.mlir.zero : !ptr
  %none = llvm.icmp "eq" %chunk, %null : !ptr
  %size = scf.if %none -> i64 {
    %zero = arith.constant 0 : i64
    scf.yield %zero : i64
  } else {
    %field = llvm.getelementptr %chunk[1] : (!ptr) -> !ptr, i64
    %size = llvm.load %field : !ptr -> i64
    scf.yield %size : i64
  }
  return %size : i64
}

// Large pages spare a long tape most of its page faults. The advice may fail.
func.func private @__enzyme_mlir_advise(%chunk: !ptr, %size: i64) {
  %least = arith.constant 4194304 : i64
  %page = arith.constant 65536 : i64
  %pageStart = arith.constant -65536 : i64
  %hugePages = arith.constant 14 : i32
  %large = arith.cmpi uge, %size, %least : i64
  scf.if %large {
    %address = llvm.ptrtoint %chunk : !ptr to i64
    %further = arith.addi %address, %page : i64
    %first = arith.andi %further, %pageStart : i64
    %gap = arith.subi %first, %address : i64
    %start = llvm.getelementptr %chunk[%gap] : (!ptr, i64) -> !ptr, i8
    %rest = arith.subi %size, %gap : i64
    %length = arith.andi %rest, %pageStart : i64
    %0 = llvm.call @madvise(%start, %length, %hugePages) : (!ptr, i64, i32) -> i32
  }
  return
}

// A chunk without a predecessor, or null.
func.func private @__enzyme_mlir_new_chunk(%size: i64) -> !ptr {
  %null = llvm.mlir.zero : !ptr
  %chunk = llvm.call @malloc(%size) : (i64) -> !ptr
  %some = llvm.icmp "ne" %chunk, %null : !ptr
  scf.if %some {
    func.call @__enzyme_mlir_advise(%chunk, %size) : (!ptr, i64) -> ()
    llvm.store %null, %chunk : !ptr, !ptr
    %field = llvm.getelementptr %chunk[1] : (!ptr) -> !ptr, i64
    llvm.store %size, %field : i64, !ptr
  }
  return %chunk : !ptr
}

// Makes %chunk the one that this thread keeps, and returns the former one.
func.func private @__enzyme_mlir_swap_kept(%chunk: !ptr) -> !ptr {
  %zero = arith.constant 0 : i32
  %key = call @__enzyme_mlir_key() : () -> i32
  %kept = llvm.call @pthread_getspecific(%key) : (i32) -> !ptr
  %status = llvm.call @pthread_setspecific(%key, %chunk) : (i32, !ptr) -> i32
  %done = arith.cmpi eq, %status, %zero : i32
  %loose = arith.select %done, %kept, %chunk : !ptr
  return %loose : !ptr
}

// The size of a list of chunks.
func.func private @__enzyme_mlir_total(%last: !ptr) -> i64 {
  %null = llvm.mlir.zero : !ptr
  %zero = arith.constant 0 : i64
  %end, %total = scf.while (%chunk = %last, %sum = %zero)
      : (!ptr, i64) -> (!ptr, i64) {
    %more = llvm.icmp "ne" %chunk, %null : !ptr
    scf.condition(%more) %chunk, %sum : !ptr, i64
  } do {
  ^bb0(%chunk: !ptr, %sum: i64):
    %size = func.call @__enzyme_mlir_size(%chunk) : (!ptr) -> i64
    %next = llvm.load %chunk : !ptr -> !ptr
    %more = arith.addi %sum, %size : i64
    scf.yield %next, %more : !ptr, i64
  }
  return %total : i64
}

// A chunk with room for %bytes, linked to %previous. %failure names the tape.
func.func private @__enzyme_mlir_grow(%previous: !ptr, %bytes: i64, %lasting: i1,
                                       %failure: !ptr) -> !ptr attributes {no_inline} {
  %null = llvm.mlir.zero : !ptr
  %header = arith.constant 16 : i64
  %small = arith.constant 512 : i64
  %large = arith.constant 65536 : i64
  %least = arith.select %lasting, %small, %large : i64
  %needed = arith.addi %bytes, %header : i64
  %kept = scf.if %lasting -> !ptr {
    scf.yield %null : !ptr
  } else {
    %kept = func.call @__enzyme_mlir_swap_kept(%null) : (!ptr) -> !ptr
    scf.yield %kept : !ptr
  }
  %keptSize = call @__enzyme_mlir_size(%kept) : (!ptr) -> i64
  %fits = arith.cmpi uge, %keptSize, %needed : i64
  %chunk = scf.if %fits -> !ptr {
    scf.yield %kept : !ptr
  } else {
    llvm.call @free(%kept) : (!ptr) -> ()
    // Doubling stops at 64 MiB, so that little is reserved in vain.
    %most = arith.constant 67108864 : i64
    %last = func.call @__enzyme_mlir_size(%previous) : (!ptr) -> i64
    %double = arith.addi %last, %last : i64
    %capped = arith.minui %double, %most : i64
    %usual = arith.maxui %capped, %least : i64
    %size = arith.maxui %usual, %needed : i64
    %new = func.call @__enzyme_mlir_new_chunk(%size) : (i64) -> !ptr
    scf.yield %new : !ptr
  }
  %failed = llvm.icmp "eq" %chunk, %null : !ptr
  scf.if %failed {
    %message = llvm.mlir.addressof @__enzyme_mlir_no_memory : !ptr
    %held = func.call @__enzyme_mlir_total(%previous) : (!ptr) -> i64
    llvm.call @stop(%message, %failure, %held, %bytes)
        vararg(!llvm.func<void (ptr, ...)>) : (!ptr, !ptr, i64, i64) -> ()
  }
  llvm.store %previous, %chunk : !ptr, !ptr
  return %chunk : !ptr
}

// %kind is 0 for a plain arena and 1 for a lasting one. That of a thread in a
// parallel region has a lender instead, which starts with its function.
func.func private @__enzyme_mlir_refill(%previous: !ptr, %bytes: i64, %kind: !ptr,
                                         %failure: !ptr) -> !ptr attributes {no_inline} {
  %one = arith.constant 1 : i64
  %number = llvm.ptrtoint %kind : !ptr to i64
  %lent = arith.cmpi ugt, %number, %one : i64
  %chunk = scf.if %lent -> !ptr {
    %borrow = llvm.load %kind : !ptr -> !ptr
    %chunk = llvm.call %borrow(%kind, %bytes, %failure) : !ptr, (!ptr, i64, !ptr) -> !ptr
    scf.yield %chunk : !ptr
  } else {
    %lasting = arith.cmpi eq, %number, %one : i64
    %chunk = func.call @__enzyme_mlir_grow(%previous, %bytes, %lasting, %failure)
        : (!ptr, i64, i1, !ptr) -> !ptr
    scf.yield %chunk : !ptr
  }
  return %chunk : !ptr
}

// The arena itself is not passed on, so LLVM can keep it in registers.
func.func private @__enzyme_mlir_allocate(%arena: !ptr, %bytes: i64, %failure: !ptr) -> !ptr {
  %endField = llvm.getelementptr %arena[1] : (!ptr) -> !ptr, !ptr
  %next = llvm.load %arena : !ptr -> !ptr
  %end = llvm.load %endField : !ptr -> !ptr
  %from = llvm.ptrtoint %next : !ptr to i64
  %to = llvm.ptrtoint %end : !ptr to i64
  %room = arith.subi %to, %from : i64
  %full = arith.cmpi ugt, %bytes, %room : i64
  %false = arith.constant false
  %rarely = llvm.intr.expect %full, %false : i1
  %start = scf.if %rarely -> !ptr {
    %chunkField = llvm.getelementptr %arena[2] : (!ptr) -> !ptr, !ptr
    %previous = llvm.load %chunkField : !ptr -> !ptr
    %kindField = llvm.getelementptr %arena[3] : (!ptr) -> !ptr, !ptr
    %kind = llvm.load %kindField : !ptr -> !ptr
    %chunk = func.call @__enzyme_mlir_refill(%previous, %bytes, %kind, %failure)
        : (!ptr, i64, !ptr, !ptr) -> !ptr
    llvm.store %chunk, %chunkField : !ptr, !ptr
    %sizeField = llvm.getelementptr %chunk[1] : (!ptr) -> !ptr, i64
    %size = llvm.load %sizeField : !ptr -> i64
    %newEnd = llvm.getelementptr %chunk[%size] : (!ptr, i64) -> !ptr, i8
    llvm.store %newEnd, %endField : !ptr, !ptr
    %first = llvm.getelementptr %chunk[2] : (!ptr) -> !ptr, i64
    scf.yield %first : !ptr
  } else {
    scf.yield %next : !ptr
  }
  %after = llvm.getelementptr %start[%bytes] : (!ptr, i64) -> !ptr, i8
  llvm.store %after, %arena : !ptr, !ptr
  return %start : !ptr
}

// A lasting arena of %bytes, as the first thing in its own memory.
func.func private @__enzyme_mlir_start_lasting(%bytes: i64, %failure: !ptr) -> !ptr {
  %null = llvm.mlir.zero : !ptr
  %true = arith.constant true
  %zero = arith.constant 0 : i8
  %chunk = call @__enzyme_mlir_grow(%null, %bytes, %true, %failure)
      : (!ptr, i64, i1, !ptr) -> !ptr
  %size = call @__enzyme_mlir_size(%chunk) : (!ptr) -> i64
  %arena = llvm.getelementptr %chunk[2] : (!ptr) -> !ptr, i64
  "llvm.intr.memset"(%arena, %zero, %bytes) <{isVolatile = false}> : (!ptr, i8, i64) -> ()
  %next = llvm.getelementptr %arena[%bytes] : (!ptr, i64) -> !ptr, i8
  llvm.store %next, %arena : !ptr, !ptr
  %end = llvm.getelementptr %chunk[%size] : (!ptr, i64) -> !ptr, i8
  %endField = llvm.getelementptr %arena[1] : (!ptr) -> !ptr, !ptr
  llvm.store %end, %endField : !ptr, !ptr
  %chunkField = llvm.getelementptr %arena[2] : (!ptr) -> !ptr, !ptr
  llvm.store %chunk, %chunkField : !ptr, !ptr
  %kindField = llvm.getelementptr %arena[3] : (!ptr) -> !ptr, !ptr
  %lasting = arith.constant 1 : i64
  llvm.store %lasting, %kindField : i64, !ptr
  return %arena : !ptr
}

func.func private @__enzyme_mlir_free_chunks(%last: !ptr) {
  %null = llvm.mlir.zero : !ptr
  %end = scf.while (%chunk = %last) : (!ptr) -> !ptr {
    %more = llvm.icmp "ne" %chunk, %null : !ptr
    scf.condition(%more) %chunk : !ptr
  } do {
  ^bb0(%chunk: !ptr):
    %next = llvm.load %chunk : !ptr -> !ptr
    llvm.call @free(%chunk) : (!ptr) -> ()
    scf.yield %next : !ptr
  }
  return
}

// Gives up a list of chunks. A thread keeps at most 1 GiB.
func.func private @__enzyme_mlir_release(%last: !ptr) attributes {no_inline} {
  %null = llvm.mlir.zero : !ptr
  %most = arith.constant 1073741824 : i64
  %previous = llvm.load %last : !ptr -> !ptr
  %lastSize = call @__enzyme_mlir_size(%last) : (!ptr) -> i64
  %alone = llvm.icmp "eq" %previous, %null : !ptr
  %small = arith.cmpi ule, %lastSize, %most : i64
  %reusable = arith.andi %alone, %small : i1
  %keep = scf.if %reusable -> !ptr {
    scf.yield %last : !ptr
  } else {
    %total = func.call @__enzyme_mlir_total(%last) : (!ptr) -> i64
    func.call @__enzyme_mlir_free_chunks(%last) : (!ptr) -> ()
    %size = arith.minui %total, %most : i64
    %new = func.call @__enzyme_mlir_new_chunk(%size) : (i64) -> !ptr
    scf.yield %new : !ptr
  }
  %former = call @__enzyme_mlir_swap_kept(%keep) : (!ptr) -> !ptr
  llvm.call @free(%former) : (!ptr) -> ()
  return
}

// See Note [Reloads].
func.func private @__enzyme_mlir_redo(%record: !ptr) {
  %sizeField = llvm.getelementptr %record[1] : (!ptr) -> !ptr, i64
  %bytes = llvm.getelementptr %record[2] : (!ptr) -> !ptr, i64
  %address = llvm.load %record : !ptr -> !ptr
  %size = llvm.load %sizeField : !ptr -> i64
  "llvm.intr.memcpy"(%address, %bytes, %size) <{isVolatile = false}> : (!ptr, !ptr, i64) -> ()
  return
}

// A shadow space has an entry for each 2^38 addresses, and then a list of its
// mappings. One mapping serves the first entry that is used and both of its
// neighbours, so that an object has one shadow even if it lies across two. As
// much again is spare at each end.
func.func private @__enzyme_mlir_map(%space: !ptr, %index: i64) -> !ptr attributes {no_inline} {
  %null = llvm.mlir.zero : !ptr
  %size = arith.constant 0x14000000000 : i64
  %readWrite = arith.constant 3 : i32
  %privateAnonymousUnreserved = arith.constant 0x4022 : i32
  %noFile = arith.constant -1 : i32
  %zero = arith.constant 0 : i64
  %error = arith.constant -1 : i64
  %window = llvm.call @mmap(%null, %size, %readWrite, %privateAnonymousUnreserved, %noFile, %zero)
      : (!ptr, i64, i32, i32, i32, i64) -> !ptr
  %address = llvm.ptrtoint %window : !ptr to i64
  %failed = arith.cmpi eq, %address, %error : i64
  scf.if %failed {
    // A host such as Python survives the stop, and may call again.
    %lock = llvm.mlir.addressof @__enzyme_mlir_mapping : !ptr
    %free = arith.constant 0 : i32
    llvm.store %free, %lock atomic release {alignment = 4 : i64} : i32, !ptr
    %message = llvm.mlir.addressof @__enzyme_mlir_no_space : !ptr
    llvm.call @stop(%message) vararg(!llvm.func<void (ptr, ...)>) : (!ptr) -> ()
  }
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %four = arith.constant 4 : i64
  %bits = arith.constant 38 : i64
  %last = arith.constant 511 : i64
  %mappings = llvm.getelementptr %space[512] : (!ptr) -> !ptr, !ptr
  %mapping = llvm.getelementptr %mappings[%index] : (!ptr, i64) -> !ptr, !ptr
  llvm.store %window, %mapping : !ptr, !ptr
  %first = arith.subi %index, %two : i64
  scf.for %part = %one to %four step %one : i64 {
    %near = arith.addi %first, %part : i64
    %wrapped = arith.andi %near, %last : i64
    %entry = llvm.getelementptr %space[%wrapped] : (!ptr, i64) -> !ptr, !ptr
    %known = llvm.load %entry : !ptr -> !ptr
    %isNew = llvm.icmp "eq" %known, %null : !ptr
    scf.if %isNew {
      %offset = arith.shli %part, %bits : i64
      %start = llvm.getelementptr %window[%offset] : (!ptr, i64) -> !ptr, i8
      llvm.store %start, %entry atomic release {alignment = 8 : i64} : !ptr, !ptr
    }
  }
  %entry = llvm.getelementptr %space[%index] : (!ptr, i64) -> !ptr, !ptr
  %start = llvm.load %entry : !ptr -> !ptr
  return %start : !ptr
}

// The threads of a parallel region share their space.
func.func private @__enzyme_mlir_map_once(%space: !ptr, %index: i64) -> !ptr attributes {no_inline} {
  %null = llvm.mlir.zero : !ptr
  %free = arith.constant 0 : i32
  %held = arith.constant 1 : i32
  %lock = llvm.mlir.addressof @__enzyme_mlir_mapping : !ptr
  scf.while : () -> () {
    %state = llvm.atomicrmw xchg %lock, %held acquire : !ptr, i32
    %busy = arith.cmpi ne, %state, %free : i32
    scf.condition(%busy)
  } do {
    scf.yield
  }
  %entry = llvm.getelementptr %space[%index] : (!ptr, i64) -> !ptr, !ptr
  %known = llvm.load %entry : !ptr -> !ptr
  %isNew = llvm.icmp "eq" %known, %null : !ptr
  %window = scf.if %isNew -> !ptr {
    %new = func.call @__enzyme_mlir_map(%space, %index) : (!ptr, i64) -> !ptr
    scf.yield %new : !ptr
  } else {
    scf.yield %known : !ptr
  }
  llvm.store %free, %lock atomic release {alignment = 4 : i64} : i32, !ptr
  return %window : !ptr
}

func.func private @__enzyme_mlir_lookup(%space: !ptr, %primal: !ptr) -> !ptr {
  %null = llvm.mlir.zero : !ptr
  %bits = arith.constant 38 : i64
  %last = arith.constant 511 : i64
  %inside = arith.constant 0x3fffffffff : i64
  %address = llvm.ptrtoint %primal : !ptr to i64
  %high = arith.shrui %address, %bits : i64
  %index = arith.andi %high, %last : i64
  %entry = llvm.getelementptr %space[%index] : (!ptr, i64) -> !ptr, !ptr
  %known = llvm.load %entry atomic unordered {alignment = 8 : i64} : !ptr -> !ptr
  %isNew = llvm.icmp "eq" %known, %null : !ptr
  %window = scf.if %isNew -> !ptr {
    %new = func.call @__enzyme_mlir_map_once(%space, %index) : (!ptr, i64) -> !ptr
    scf.yield %new : !ptr
  } else {
    scf.yield %known : !ptr
  }
  %offset = arith.andi %address, %inside : i64
  %shadow = llvm.getelementptr %window[%offset] : (!ptr, i64) -> !ptr, i8
  return %shadow : !ptr
}

// Leaves the space as it was at first.
func.func private @__enzyme_mlir_unmap(%space: !ptr) {
  %null = llvm.mlir.zero : !ptr
  %size = arith.constant 0x14000000000 : i64
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %count = arith.constant 512 : i64
  %mappings = llvm.getelementptr %space[512] : (!ptr) -> !ptr, !ptr
  scf.for %index = %zero to %count step %one : i64 {
    %start = llvm.getelementptr %space[%index] : (!ptr, i64) -> !ptr, !ptr
    llvm.store %null, %start : !ptr, !ptr
    %entry = llvm.getelementptr %mappings[%index] : (!ptr, i64) -> !ptr, !ptr
    %window = llvm.load %entry : !ptr -> !ptr
    %used = llvm.icmp "ne" %window, %null : !ptr
    scf.if %used {
      %0 = llvm.call @munmap(%window, %size) : (!ptr, i64) -> i32
      llvm.store %null, %entry : !ptr, !ptr
    }
  }
  return
}
)mlir";

/// Binds the runtime's uses of the C library to the declarations of its new
/// module, which may differ from its own.
static void bindLibrary(Operation *function, Operation *table) {
  function->walk([](LLVM::CallOp call) {
    if (!call.getCallee())
      return;
    Emitter b(call.getLoc(), call);
    if (call.getCallee() == "stop") {
      Messages::stop(b, call.getOperand(0), call.getOperands().drop_front());
      return call.erase();
    }
    Value result = call.getResult();
    Value bound =
        callLibrary(b, *call.getCallee(), result ? result.getType() : Type(),
                    call.getOperands());
    if (result)
      result.replaceAllUsesWith(bound);
    call.erase();
  });
  function->walk([&](LLVM::AddressOfOp address) {
    auto declared = dyn_cast_or_null<func::FuncOp>(
        SymbolTable::lookupSymbolIn(table, address.getGlobalName()));
    if (!declared)
      return;
    Emitter b(address.getLoc(), address);
    address.replaceAllUsesWith(
        castHandle(b, func::ConstantOp::create(b, declared.getFunctionType(),
                                               declared.getName())));
    address.erase();
  });
}

void autodiff::addRuntime(Emitter &b) {
  Operation *table =
      SymbolTable::getNearestSymbolTable(b.getBlock()->getParentOp());
  Operation *known =
      SymbolTable::lookupSymbolIn(table, (prefix + "allocate").str());
  if (isa_and_nonnull<func::FuncOp>(known) && known->hasAttr("llvm.linkage"))
    return;
  MLIRContext *context = table->getContext();
  auto runtime = parseSourceString<ModuleOp>(runtimeSource, context);
  runtime->walk([&](Operation *op) {
    op->setLoc(UnknownLoc::get(context));
    for (Region &region : op->getRegions())
      for (BlockArgument argument :
           region.empty() ? Block::BlockArgListType() : region.getArguments())
        argument.setLoc(op->getLoc());
  });
  // At the top, where a lookup finds them soon.
  Operation *first = &table->getRegion(0).front().front();
  for (Operation &op : llvm::make_early_inc_range(*runtime->getBody())) {
    if (isa<LLVM::LLVMFuncOp>(op))
      continue;
    // The module may hold derivatives that are in the LLVM dialect already.
    if (Operation *earlier =
            SymbolTable::lookupSymbolIn(table, SymbolTable::getSymbolName(&op)))
      (void)SymbolTable(table).renameToUnique(earlier, {});
    op.moveBefore(first);
    if (isa<func::FuncOp>(op))
      op.setAttr("llvm.linkage",
                 LLVM::LinkageAttr::get(context, LLVM::Linkage::Internal));
    bindLibrary(&op, table);
  }
}

Value autodiff::callRuntime(Emitter &b, StringRef name, ValueRange arguments) {
  addRuntime(b);
  return callLibrary(b, (prefix + name).str(), {}, arguments);
}
