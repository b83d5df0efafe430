//! Functions that another crate differentiates.

/// ```
/// let dx = enzyme_mlir::grad!(state::pick(&[2.0, 3.0], const 1));
/// assert_eq!(dx, [9.0, 12.0]);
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
