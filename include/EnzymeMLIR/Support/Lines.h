// The source lines that a location stands for.

#ifndef ENZYMEMLIR_SUPPORT_LINES_H
#define ENZYMEMLIR_SUPPORT_LINES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

namespace mlir::autodiff {

/// The place itself, and then each call that it was inlined through.
inline SmallVector<Location> framesOf(Location loc) {
  SmallVector<Location> frames, pending{loc};
  while (!pending.empty()) {
    Location next = pending.pop_back_val();
    if (auto call = dyn_cast<CallSiteLoc>(next))
      pending.append({call.getCaller(), call.getCallee()});
    else
      frames.push_back(next);
  }
  return frames;
}

/// `frame` with a `line` that is for the compiler's messages alone. In an
/// array, it escapes the searches that would put it in an object file.
inline Location withUnemittedLine(Location frame, FileLineColLoc line) {
  MLIRContext *context = frame.getContext();
  return FusedLoc::get({frame}, ArrayAttr::get(context, {line}), context);
}

inline FileLineColLoc unemittedLineOf(Location frame) {
  auto holder = frame->findInstanceOf<FusedLocWith<ArrayAttr>>();
  return holder && holder.getMetadata().size() == 1
             ? dyn_cast<FileLineColLoc>(holder.getMetadata()[0])
             : nullptr;
}

/// The line of `frame`, of either kind; null if it has none.
inline FileLineColLoc lineOf(Location frame) {
  auto line = frame->findInstanceOf<FileLineColLoc>();
  return line && line.getLine() != 0 ? line : unemittedLineOf(frame);
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_LINES_H
