//! The log-likelihood of gmm.c, in Rust. It takes the command line of main.c, and prints the same.

use std::f64::consts::{LN_2, PI};
use std::hint::black_box;
use std::time::Instant;

use enzyme_mlir::grad;

/// What is not differentiated.
struct Data {
    dimension: usize,
    points: Vec<f64>,
    gamma: f64,
    m: usize,
}

fn squared_norm(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum()
}

fn log_sum_exp(x: &[f64]) -> f64 {
    let largest = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    largest + x.iter().map(|x| (x - largest).exp()).sum::<f64>().ln()
}

/// `lower` is the strictly lower triangle of Q, column by column.
fn multiply_by_q(diagonal: &[f64], mut lower: &[f64], x: &[f64], out: &mut [f64]) {
    for ((out, diagonal), x) in out.iter_mut().zip(diagonal).zip(x) {
        *out = diagonal * x;
    }
    for (j, x) in x.iter().enumerate() {
        let below = &mut out[j + 1..];
        let (column, rest) = lower.split_at(below.len());
        for (out, entry) in below.iter_mut().zip(column) {
            *out += entry * x;
        }
        lower = rest;
    }
}

/// The logarithm of the gamma function at `n / 2`.
fn log_gamma_of_half(n: usize) -> f64 {
    let start = if n % 2 == 1 { 0.5 * PI.ln() } else { 0.0 };
    start + (2 - n % 2..n).step_by(2).map(|i| (0.5 * i as f64).ln()).sum::<f64>()
}

fn wishart_constant(&Data { dimension: d, gamma, m, .. }: &Data) -> f64 {
    let w = d + m + 1;
    (w * d) as f64 * (gamma.ln() - 0.5 * LN_2)
        - 0.25 * (d * (d - 1)) as f64 * PI.ln()
        - (0..d).map(|j| log_gamma_of_half(w - j)).sum::<f64>()
}

/// A row holds the logarithms of Q's diagonal, and then its lower triangle.
fn gmm(weights: &[f64], means: &[f64], rows: &[f64], data: &Data) -> f64 {
    let (d, k) = (data.dimension, weights.len());
    let row_size = d * (d + 1) / 2;
    let lower = |c: usize| &rows[c * row_size..][d..row_size];
    let log_diagonals = || rows.chunks_exact(row_size).map(|row| &row[..d]);
    let log_dets: Vec<f64> = log_diagonals().map(|q| q.iter().sum()).collect();
    let diagonals: Vec<f64> = log_diagonals().flatten().map(|q| q.exp()).collect();
    let diagonal = |c: usize| &diagonals[c * d..][..d];

    let (mut centered, mut product, mut terms) = (vec![0.0; d], vec![0.0; d], vec![0.0; k]);
    let mut total = 0.0;
    for point in data.points.chunks_exact(d) {
        for (c, term) in terms.iter_mut().enumerate() {
            for ((out, x), mean) in centered.iter_mut().zip(point).zip(&means[c * d..][..d]) {
                *out = x - mean;
            }
            multiply_by_q(diagonal(c), lower(c), &centered, &mut product);
            *term = weights[c] + log_dets[c] - 0.5 * squared_norm(&product);
        }
        total += log_sum_exp(&terms);
    }
    let n = (data.points.len() / d) as f64;
    total -= 0.5 * n * d as f64 * (2.0 * PI).ln() + n * log_sum_exp(weights);

    let prior = |c: usize| {
        let frobenius = squared_norm(diagonal(c)) + squared_norm(lower(c));
        0.5 * data.gamma.powi(2) * frobenius - data.m as f64 * log_dets[c]
    };
    total + (0..k).map(prior).sum::<f64>() - k as f64 * wishart_constant(data)
}

/// The seconds of the first call, and of the quickest later one.
fn time(mut run: impl FnMut(), seconds: f64) -> [f64; 2] {
    let mut once = || {
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64()
    };
    let (first, mut best, start) = (once(), once(), Instant::now());
    while start.elapsed().as_secs_f64() < seconds {
        best = best.min(once());
    }
    [first, best]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, what, seconds] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: gmm objective|gradient SECONDS".into());
    };
    let text = std::io::read_to_string(std::io::stdin())?;
    let numbers: Vec<f64> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let [d, k, _, ref rest @ .., gamma, m] = numbers[..] else {
        return Err("expected a problem on standard input".into());
    };
    let (d, k) = (d as usize, k as usize);
    let (weights, rest) = rest.split_at(k);
    let (means, rest) = rest.split_at(k * d);
    let (rows, points) = rest.split_at(k * d * (d + 1) / 2);
    let data = Data { dimension: d, points: points.to_vec(), gamma, m: m as usize };

    let objective = || gmm(weights, means, rows, black_box(&data));
    let gradient = || grad!(gmm(weights, means, rows, const black_box(&data)));
    let [first, best] = match what.as_str() {
        "objective" => time(|| _ = black_box(objective()), seconds.parse()?),
        _ => time(|| _ = black_box(gradient()), seconds.parse()?),
    };
    let (d_weights, d_means, d_rows) = gradient();
    // Memory is not measured.
    for number in [vec![first, best, f64::NAN, objective()], d_weights, d_means, d_rows].concat() {
        println!("{number:e}");
    }
    Ok(())
}
