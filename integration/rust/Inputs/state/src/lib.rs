//! Functions that another crate differentiates.

/// ```
/// let last = std::cell::Cell::new(1.0);
/// let swap = |value| std::hint::black_box(&last).replace(value);
/// check::forward(|x| x.iter().map(|&x| swap(x)).sum::<f64>() + state::pick(x, 1) * swap(1.0));
/// ```
pub fn pick(x: &[f64], index: usize) -> f64 {
    let mut squares = vec![0.0; 1];
    squares.extend(x.iter().map(|x| x * x));
    x[0] * squares[index + 1]
}

#[derive(Default)]
pub struct Workspace {
    pub powers: Vec<f64>,
    pub history: Vec<f64>,
}

pub fn with_workspace(x: &[f64], workspace: &mut Workspace) -> f64 {
    workspace.powers.clear();
    for i in 0..x.len() {
        workspace.powers.push(x[i] * workspace.powers.last().unwrap_or(&1.0));
    }
    let sum = workspace.powers.iter().sum();
    workspace.history.push(sum);
    sum
}
