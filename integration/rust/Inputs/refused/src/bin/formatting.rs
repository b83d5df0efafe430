use std::cell::{Cell, RefCell};
use std::fmt::{Debug, Display, Formatter, Result};

struct Memo(f64, Cell<Option<f64>>);

impl Memo {
    fn square(&self) -> f64 {
        let square = self.1.get().unwrap_or(self.0 * self.0);
        self.1.set(Some(square));
        square
    }
}

impl Display for Memo {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}", self.square())
    }
}

struct Log(RefCell<Vec<f64>>);

impl Debug for Log {
    fn fmt(&self, out: &mut Formatter) -> Result {
        self.0.borrow_mut().push(0.0);
        out.write_str("log")
    }
}

fn main() {
    let shown = |x: f64| {
        let memo = Memo(x, Cell::new(None));
        println!("{memo}");
        memo.square()
    };
    enzyme_mlir::derivative(shown, 3.0);
    enzyme_mlir::derivative(|x: f64| x + format!("{:?}", [Log(vec![x].into())]).len() as f64, 3.0);
}
