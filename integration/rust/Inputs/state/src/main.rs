//! A program with its own allocator. Its argument is an index, which may be out of bounds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use enzyme_mlir::{grad, jvp};

/// No other allocator can free its blocks.
struct Shifted;
const SHIFT: usize = 64;
static LIVE: AtomicIsize = AtomicIsize::new(0);

fn padded(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size() + SHIFT, SHIFT).unwrap()
}

unsafe impl GlobalAlloc for Shifted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(layout.size() as isize, Relaxed);
        System.alloc(padded(layout)).add(SHIFT)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size() as isize, Relaxed);
        System.dealloc(block.sub(SHIFT), padded(layout))
    }
}

#[global_allocator]
static ALLOCATOR: Shifted = Shifted;

fn main() {
    let index: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let (x, before) = ([2.0, 3.0], LIVE.load(Relaxed));
    let gradient = grad!(state::pick(&x, const index));
    let (_, tangent) = jvp!(state::pick(&x => &[1.0, 1.0], const index));
    let leaked = LIVE.load(Relaxed) - before;
    println!("{gradient:?} {tangent}, {leaked} bytes leaked");
}
