use std::cell::RefCell;
use std::panic::{catch_unwind, AssertUnwindSafe};

use enzyme_mlir::{grad, jvp};

struct Noted<'a>(&'a RefCell<Vec<u32>>, u32);

impl Drop for Noted<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

#[inline(never)]
fn pick(values: &[f64], index: usize, drops: &RefCell<Vec<u32>>) -> f64 {
    let _inner = Noted(drops, 1);
    let roots: Vec<Box<f64>> = values.iter().map(|v| Box::new(v.sqrt())).collect();
    assert!(values[0] < 100.0, "{} is too large", values[0]);
    *roots[index]
}

fn outer(x: &[f64], index: usize, drops: &RefCell<Vec<u32>>) -> f64 {
    let _outer = Noted(drops, 2);
    let powers: Vec<f64> = x.iter().map(|v| v.powi(4)).collect();
    pick(&powers, index, drops) * x[0]
}

fn message<R>(run: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(run)).err().expect("no panic");
    *payload.downcast::<String>().unwrap()
}

pub fn run() {
    let drops = RefCell::new(Vec::new());
    let reverse = |x: &[f64], index| grad!(outer(x, const index, const &drops));
    let forward = |x: &[f64], dx: &[f64], index| jvp!(outer(x => dx, const index, const &drops));
    let (x, beyond) = ([2.0, 3.0], "index out of bounds: the len is 2 but the index is 5");
    assert_eq!(message(|| reverse(&x, 5)), beyond);
    assert_eq!(message(|| forward(&x, &[1.0, 0.0], 5)), beyond);
    assert_eq!(message(|| reverse(&[4.0], 0)), "256 is too large");
    assert_eq!(reverse(&x, 1), [9.0, 12.0]);
    assert_eq!(forward(&x, &[0.0, 1.0], 1), (18.0, 12.0));
    assert_eq!(*drops.borrow(), [1, 2].repeat(5));

    assert_eq!(message(|| forward(&x, &[1.0], 0)), "`x` has 2 elements, but its derivative has 1");
    let (rows, mut short) = (vec![vec![1.0, 2.0]], vec![vec![0.0]]);
    let last = |rows: &[Vec<f64>]| rows[0][1];
    assert_eq!(
        message(|| grad!(last(&rows => &mut short))),
        "a vector in `&rows` has another length than in its derivative"
    );
}
