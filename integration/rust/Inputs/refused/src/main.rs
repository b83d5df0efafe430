use enzyme_mlir::{derivative, gradient};

extern "C" {
    fn foreign(x: f64) -> f64;
}

mod model {
    pub fn rough_root(x: f64) -> f64 {
        f64::from_bits(x.sin().to_bits() / 3 + (0x2a9f << 48))
    }

    pub fn lookup<T: Into<f64>>(x: T) -> f64 {
        unsafe { super::foreign(x.into()) }
    }
}

fn threaded(x: &[f64]) -> f64 {
    std::thread::scope(|scope| scope.spawn(|| x[0] * x[1]).join().unwrap())
}

fn main() {
    println!("{}", derivative(model::rough_root, 2.0));
    println!(
        "{:?}",
        gradient(|x: &[f64]| x.iter().copied().map(model::lookup).sum::<f64>(), &[1.0][..])
    );
    println!("{:?}", gradient(threaded, &[1.0, 2.0]));
}
