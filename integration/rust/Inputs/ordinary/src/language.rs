use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::{Add, Mul};
use std::sync::LazyLock;

pub fn iterators(x: &[f64]) -> f64 {
    let windows: f64 = x.windows(2).map(|w| (w[1] - w[0] * w[0]).powi(2)).sum();
    let chunks: f64 = x.chunks_exact(2).rev().map(|c| c[0] * c[1]).product();
    let running = x.iter().scan(1.0, |p, v| {
        *p *= v;
        Some(*p)
    });
    let zipped = running.zip(x.iter().cycle().skip(2)).fold(0.0, |sum, (a, b)| sum + a * b);
    let largest = x.iter().copied().max_by(f64::total_cmp).unwrap();
    let least = x.iter().cloned().fold(f64::INFINITY, f64::min);
    let pairs: f64 = x.iter().flat_map(|a| x.iter().step_by(2).map(move |b| (a * b).sin())).sum();
    let mut rest = x.iter().chain(&[1.5]).skip_while(|&&v| v > 0.0).peekable();
    let first = **rest.peek().unwrap();
    let (positive, negative): (Vec<f64>, Vec<f64>) = rest.partition(|&&v| v > 0.0);
    windows + chunks + zipped * largest + least * pairs + first * positive[1] * negative[1]
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Vector {
    x: f64,
    y: f64,
    z: f64,
}

impl Add for Vector {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl Mul<f64> for Vector {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

#[derive(Clone)]
struct Particle {
    id: u32,
    is_fixed: bool,
    name: String,
    position: Vector,
    trail: Vec<f64>,
}

fn blend<T: Add<Output = T> + Mul<f64, Output = T>>(a: T, b: T, t: f64) -> T {
    a * t + b * (1.0 - t)
}

#[inline(never)]
fn turn([a, b]: [f64; 2], (angle, count): (f64, u8)) -> [f64; 2] {
    [a * angle.cos() - b * count as f64, a * angle.sin() + b]
}

pub fn structs(x: &[f64]) -> f64 {
    let mut particles: Vec<Particle> = (0..5)
        .map(|i| Particle {
            id: i as u32,
            is_fixed: i == 2,
            name: "p".repeat(i),
            position: Vector { x: x[i], y: x[i + 1], ..Vector::default() },
            trail: vec![],
        })
        .collect();
    let start = particles.clone();
    for (particle, other) in particles.iter_mut().zip(start.iter().rev()) {
        if !particle.is_fixed {
            particle.position = blend(particle.position, other.position, blend(x[0], x[1], 0.3));
            particle.trail.push(particle.position.y * (other.name.len() as u32 + other.id) as f64);
        }
    }
    let [a, b] = turn([particles[0].position.x, particles[3].trail[0]], (x[5], 2));
    let grid: [[f64; 3]; 2] = [[a, b, x[2]].map(f64::sin), std::array::from_fn(|i| x[i] * a)];
    grid.concat().iter().product()
}

#[derive(Clone, Copy)]
enum Shape {
    Point,
    Circle(f64),
    Rectangle { width: f64, height: f64 },
    Dots(u64),
}

#[inline(never)]
fn root(x: f64) -> Result<f64, String> {
    if x < 0.0 {
        return Err("negative".to_owned());
    }
    Ok(x.sqrt())
}

#[inline(never)]
fn inverse(x: f64) -> Option<f64> {
    (x.abs() > 0.5).then(|| 1.0 / x)
}

pub fn enums(x: &[f64]) -> f64 {
    let shapes: Vec<Shape> = (0..9)
        .map(|i| match i % 4 {
            0 => Shape::Circle(x[i % 6]),
            1 => Shape::Dots(i as u64),
            2 => Shape::Rectangle { width: x[i % 6], height: x[1] },
            _ => Shape::Point,
        })
        .collect();
    let area = |shape: &Shape| match *shape {
        Shape::Point => 0.0,
        Shape::Circle(radius) => 3.0 * radius * radius,
        Shape::Rectangle { width, height } => width * height,
        Shape::Dots(count) => count as f64 * x[4],
    };
    let both = |i: usize| -> Result<f64, String> { Ok(root(x[i])? * root(x[i + 2])?) };
    let inverses: Vec<Option<f64>> = x.iter().map(|&v| inverse(v)).collect();
    let maybe: Option<Vec<f64>> = x[..2].iter().map(|&v| inverse(v)).collect();
    shapes.iter().map(area).sum::<f64>()
        + (0..4).map(|i| both(i).unwrap_or_else(|error| error.len() as f64 * x[i])).sum::<f64>()
        + inverses.iter().flatten().product::<f64>() * maybe.map_or(0.0, |v| v[1])
}

enum Expression {
    Number(f64),
    Input(usize),
    Sine(Box<Expression>),
    Product(Box<Expression>, Box<Expression>),
}

fn build(depth: usize, x: &[f64]) -> Expression {
    let part = |less| Box::new(build(depth - less, x));
    match depth {
        0 => Expression::Number(x[0] * x[3]),
        1 => Expression::Input(5),
        3 => Expression::Sine(part(1)),
        _ => Expression::Product(part(1), part(2)),
    }
}

fn evaluate(expression: &Expression, x: &[f64]) -> f64 {
    match expression {
        Expression::Number(value) => *value,
        Expression::Input(i) => x[*i],
        Expression::Sine(angle) => evaluate(angle, x).sin(),
        Expression::Product(a, b) => evaluate(a, x) * evaluate(b, x),
    }
}

pub fn recursion(x: &[f64]) -> f64 {
    evaluate(&build(x.len(), x), x)
}

pub trait Term {
    fn at(&self, x: f64) -> f64;

    fn twice(&self, x: f64) -> f64 {
        self.at(self.at(x))
    }
}

pub struct Wave;
pub struct Polynomial(pub Vec<f64>);

impl Term for Wave {
    fn at(&self, x: f64) -> f64 {
        x.sin()
    }
}

impl Term for Polynomial {
    fn at(&self, x: f64) -> f64 {
        self.0.iter().fold(0.0, |sum, c| sum * x + c)
    }
}

pub fn trait_objects(x: &[f64]) -> f64 {
    let terms: Vec<Box<dyn Term>> = vec![Box::new(Wave), Box::new(Polynomial(x[..3].to_vec()))];
    let (scale, table) = (x[3], vec![x[4], x[5]]);
    let closures: [Box<dyn Fn(f64) -> f64>; 2] =
        [Box::new(move |v| scale * v), Box::new(move |v| table[0] * v + table[1])];
    let pointers: Vec<fn(f64) -> f64> = vec![f64::cos, |v| v * v];
    (0..x.len()).map(|i| pointers[i % 2](closures[i / 3](terms[i % 2].twice(x[i])))).sum()
}

static WEIGHTS: LazyLock<Vec<f64>> = LazyLock::new(|| (1..7).map(f64::from).collect());

pub fn dynamic_iterators(x: &[f64]) -> f64 {
    let mut values: Box<dyn Iterator<Item = f64>> = Box::new(x.iter().copied());
    for &scale in &x[..3] {
        values = Box::new(values.map(move |v| v * scale + 0.5));
    }
    values.zip(WEIGHTS.iter()).map(|(v, weight)| v * weight).sum()
}

/// Its formatting changes only a counter and a variable of its own.
struct Sorted(RefCell<Vec<f64>>, Cell<usize>);

impl fmt::Display for Sorted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.1.set(self.1.get() + 1);
        let mut values: Vec<f64> = self.0.borrow().iter().map(|v| v.abs()).collect();
        values.swap(0, 1);
        values.iter().try_for_each(|v| write!(out, "{v:.0}"))
    }
}

pub fn text(x: &[f64]) -> f64 {
    use std::fmt::Write;
    let squares: Vec<f64> = x.iter().map(|v| v * v).collect();
    println!("{:.3} {squares:.1?}", x[0] * x[1]);
    let mut labels: Vec<(String, f64)> =
        vec![(Sorted(squares.clone().into(), 0.into()).to_string(), x[0])];
    for (i, square) in squares.iter().enumerate() {
        let mut label = format!("{i}: {square:.2}");
        label.push_str(" and more than fits");
        write!(label, " {:40.1}", x[i]).unwrap();
        labels.push((label, square * x[1]));
    }
    let half: f64 = "0.5".parse().unwrap();
    labels.iter().map(|(label, value)| label.len() as f64 * value * half).sum()
}
