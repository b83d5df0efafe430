macro_rules! methods {
    ($a:expr, $b:expr, $c:expr) => {{
        let (a, b, c) = ($a, $b, $c);
        let ((sine, cosine), power) = (b.sin_cos(), (c * 2.0) as i32);
        [
            a.powi(3) + b.powi(-2) + a.powi(power) + a.powf(b) + c.sqrt() + b.cbrt() + a.recip(),
            a.exp() + b.exp2() + c.exp_m1() + a.ln() + a.ln_1p() + c.log2() + c.log10() + a.log(c),
            a.sin() + b.cos() + c.tan() + sine * cosine + a.asin() + a.acos() * b.atan(),
            a.sinh() + b.cosh() + c.tanh() + b.asinh() + c.acosh() + a.atanh() + a.atan2(b),
            a.mul_add(b, c) + a.hypot(b) + a.to_degrees() * b.to_radians() + a.midpoint(c),
            a.max(b) * a.min(c) + c.clamp(b, a) + a.clamp(-1.0, 1.0) + b.abs() * b.signum(),
            a.copysign(b) + c.fract() + c % a + b.rem_euclid(a) + a * b.div_euclid(a),
            a * (b.floor() + b.ceil() + c.round() + c.trunc() + c.round_ties_even()),
            if a.is_finite() && b.is_sign_negative() && c.is_normal() { -a * b } else { c },
        ]
    }};
}

pub fn doubles(x: &[f64]) -> f64 {
    let terms = methods!(x[0], x[1], x[5]);
    let whole = f64::from_bits(std::hint::black_box(x[2].to_bits()))
        * f64::from_le_bytes(x[3].to_le_bytes());
    terms.iter().fold(whole, |sum, term| 0.9 * sum + term)
}

#[inline(never)]
fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline(never)]
fn halves(pair: [f32; 2]) -> Option<f32> {
    (pair[0] > -9.0).then_some(pair[0] * pair[1])
}

/// The same as `doubles_like_singles`, in values that Rust passes as integers.
pub fn singles(x: &[f32]) -> f32 {
    let mut terms = methods!(x[0], x[1], x[5]).to_vec();
    let normal = cross([x[0], x[1], x[2]], [x[3], x[4], x[5]]);
    terms.push(halves([normal[0], normal[2]]).unwrap());
    terms.iter().fold(0.0, |sum, term| 0.9 * sum + term)
}

pub fn doubles_like_singles(x: &[f64]) -> f64 {
    let last = (x[1] * x[5] - x[2] * x[4]) * (x[0] * x[4] - x[1] * x[3]);
    0.9 * methods!(x[0], x[1], x[5]).iter().fold(0.0, |sum, term| 0.9 * sum + term) + last
}

/// At `check::X`, an optimizer would put the constants in place of the inputs.
pub fn equalities(x: &[f64]) -> f64 {
    let product = if x[0] == 0.7 { x[0] * x[1] } else { x[1] * x[0] + 1e-300 };
    let matched = match x[2] {
        0.4 => x[2] * x[2],
        other => other.powi(2),
    };
    product + matched + if x[4] > 0.0 { x[4].sqrt() } else { 0.0 }
}
