use std::collections::HashMap;

use check::expect;
use enzyme_mlir::{
    add_gradient, constant, derivative, differentiable, grad, gradient, inactive, jvp,
    value_and_grad, with_slope,
};

use crate::language::{Polynomial, Term, Wave};

fn energy(k: f64, x: &[f64], power: i32) -> f64 {
    k * x.iter().map(|x| x.powi(power)).sum::<f64>()
}

fn arguments() {
    let x = vec![1.0, 2.0];
    let (y, (dk, dx)) = value_and_grad!(energy(3.0, &x, const 2));
    assert_eq!((y, dk, dx), (15.0, 5.0, vec![6.0, 12.0]));

    let mut dx = [1.0, 1.0];
    for _ in 0..2 {
        grad!(energy(const 3.0, &x[..] => &mut dx, const 2) => 0.5);
    }
    assert_eq!(dx, [7.0, 13.0]);
    assert_eq!(jvp!(energy(3.0 => 1.0, &x => &vec![0.0, 1.0], const 2)), (15.0, 17.0));

    let (da, db) = grad!((|a: [f32; 2], b: (f64, u8)| [a[0] * a[1], b.0 as f32 * b.1 as f32])(
        [2.0, 3.0],
        (4.0, 5)
    ) => [1.0, 10.0]);
    assert_eq!((da, db), ([3.0, 2.0], (50.0, 5)));
}

fn corners() {
    let cubes = |x: &[f64]| energy(1.0, x, 3);
    let x = [1.0, 2.0];
    for length in [0, 2] {
        let (x, sum) = (&x[..length], 9.0 * length as f64 / 2.0);
        assert_eq!(gradient(cubes, x), [3.0, 12.0][..length]);
        // A value may be its own direction.
        assert_eq!(jvp(cubes, x, x), (sum, 3.0 * sum));
    }
    let dot = |a: &[f64], b: &[f64], c: &[f64]| a[0] * b[1] * c[0];
    let twice = grad!(dot(&x, &x, const &x));
    assert_eq!(twice, ([2.0, 0.0], [0.0, 1.0]));
}

fn smooth(x: &[f64], rate: f64, y: &mut [f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = *y * rate + x * x;
    }
}

fn outputs() {
    let (x, mut y, mut seed) = ([1.0, 2.0], vec![3.0, 4.0], vec![1.0, 10.0]);
    let (dx, drate) = grad!(smooth(&x, 0.5, &mut y => &mut seed));
    assert_eq!(
        (dx, drate, &y[..], &seed[..]),
        ([2.0, 40.0], 43.0, &[2.5, 6.0][..], &[0.5, 5.0][..])
    );

    let copy = |x: &[[f32; 2]], y: &mut [[f32; 2]]| y.copy_from_slice(x);
    let moved =
        grad!(copy(&[[1.0, 2.0]; 2][..], &mut [[0.0; 2]; 2][..] => &mut [[3.0, 4.0], [5.0, 6.0]]));
    assert_eq!(moved, [[3.0, 4.0], [5.0, 6.0]]);

    // A plain copy moves flags and padding too.
    let swap = |pairs: &mut [(f64, bool)]| pairs.swap(0, pairs.len() - 1);
    let mut seeds = [(3.0, true), (4.0, false)];
    grad!(swap(&mut [(1.0, true), (2.0, false)][..] => &mut seeds));
    assert_eq!(seeds.map(|seed| seed.0), [4.0, 3.0]);

    let mut dy = [0.0, 2.0];
    jvp!(smooth(&x => &[1.0, 0.0], const 0.5, &mut y => &mut dy));
    assert_eq!((y, dy), (vec![2.25, 7.0], [2.0, 1.0]));
}

#[derive(Clone, Debug, PartialEq)]
struct Layer {
    weights: Vec<Vec<f64>>,
    gain: Box<f64>,
    skipped: usize,
    name: String,
    is_used: bool,
}
differentiable!(Layer { weights, gain, skipped, name, is_used });

#[derive(Clone, Debug, PartialEq)]
struct Network(Vec<Layer>);
differentiable!(Network { 0 });

impl Network {
    fn apply(&self, input: Vec<f64>) -> f64 {
        let step = |x: Vec<f64>, layer: &Layer| -> Vec<f64> {
            let dot = |row: &Vec<f64>| row.iter().zip(&x).map(|(a, b)| a * b).sum::<f64>();
            layer.weights.iter().skip(layer.skipped).map(|row| *layer.gain * dot(row)).collect()
        };
        self.0.iter().filter(|layer| layer.is_used && layer.name != "off").fold(input, step)[0]
    }
}

fn structs() {
    let layer = |weights: &[&[f64]], gain: f64, skipped: usize| Layer {
        weights: weights.iter().map(|row| row.to_vec()).collect(),
        gain: Box::new(gain),
        skipped,
        name: "one".to_owned(),
        is_used: true,
    };
    let network = Network(vec![layer(&[&[], &[1.0, 2.0]], 2.0, 1), layer(&[&[3.0]], 1.0, 0)]);
    let (slopes, dx) = grad!(Network::apply(&network, vec![4.0, 5.0]));
    assert_eq!(slopes.0, [layer(&[&[], &[24.0, 30.0]], 42.0, 1), layer(&[&[28.0]], 84.0, 0)]);
    assert_eq!(dx, [6.0, 12.0]);
}

fn captures() {
    let terms: Vec<Box<dyn Term>> = vec![Box::new(Wave), Box::new(Polynomial(vec![3.0, 0.0, 1.0]))];
    let scales = HashMap::from([("sine".to_owned(), 2.0)]);
    let (mut calls, owned) = (0, vec![0.5, 4.0]);
    let loss = |x: &[f64]| {
        calls += 1;
        let weights = owned;
        scales["sine"] * terms[0].at(x[0]) + weights[1] * terms[1].at(x[1])
    };
    let mut dx = [0.0; 2];
    assert_eq!(add_gradient(loss, &[0.0, 1.0][..], &mut dx), 16.0);
    assert_eq!((dx, calls), ([2.0, 24.0], 1));
}

extern "C" {
    fn ecvt(x: f64, digits: i32, point: *mut i32, sign: *mut i32) -> *const u8;
    fn erf(x: f64) -> f64;
}

fn rules() {
    let digits = |x: f64| {
        let (mut point, mut sign) = (0, 0);
        unsafe { ecvt(x, 3, &mut point, &mut sign) };
        point as f64
    };
    let softplus = |x: f64| {
        with_slope(x, |x| x.exp().ln_1p().min(x + digits(x) - 4.0), |x| 1.0 / (1.0 + (-x).exp()))
    };
    let (y, (a, b, c)) = value_and_grad!((|a: f64, b: f64, c: f64| {
        a * (constant(a) + unsafe { inactive(|| digits(a)) }) + softplus(b) + unsafe { erf(c) }
    })(50.0, 1000.0, 0.0));
    expect(&[y, a, b, c], &[3600.0, 52.0, 1.0, std::f64::consts::FRAC_2_SQRT_PI]);
}

fn higher_orders() {
    assert_eq!(derivative(|x| derivative(|y: f64| y.powi(4), x), 2.0), 48.0);
    let slope = |x: &[f64]| {
        let dx = gradient(|x: &[f64]| x[0] * x[0] * x[1], x);
        [dx[0], dx[1]]
    };
    assert_eq!(jvp(slope, &[2.0, 3.0][..], &[1.0, 0.0]), ([12.0, 4.0], [6.0, 4.0]));
}

pub fn run() {
    arguments();
    corners();
    outputs();
    structs();
    captures();
    rules();
    higher_orders();
}
