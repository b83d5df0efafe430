use std::cell::{Cell, RefCell};

use state::{with_workspace, Workspace};

#[test]
fn scratch_space_and_logs() {
    let (workspace, last) = (RefCell::new(Workspace::default()), Cell::new(0.0));
    let swap = |value: f64| last.replace(value);
    check::reverse(|x| {
        last.set(1.0);
        let sum = with_workspace(x, &mut workspace.borrow_mut());
        x.iter().map(|&x| swap(x * sum).sin()).sum()
    });
    assert_eq!(workspace.borrow().history.len(), 14);
}
