//! Ordinary Rust, and the crate's interface, in one program.

mod containers;
mod floats;
mod interface;
mod language;
mod panics;

use check::{both, expect_within, reverse, X};
use enzyme_mlir::{gradient, jvp};

fn main() {
    both(containers::growth);
    reverse(containers::nested);
    reverse(containers::time_steps);
    reverse(containers::sorted);
    reverse(containers::sorted_pairs);
    both(containers::shared);
    reverse(containers::queues);
    reverse(containers::hash_map);
    reverse(containers::tree_map);
    reverse(language::iterators);
    reverse(language::structs);
    both(language::enums);
    reverse(language::recursion);
    both(language::trait_objects);
    reverse(language::dynamic_iterators);
    reverse(language::text);
    reverse(|x| x[0] * std::thread::spawn(|| 3.0).join().unwrap());
    both(floats::doubles);
    reverse(floats::equalities);

    let singles = X.map(|x| x as f32);
    let slopes = check::differences(&floats::doubles_like_singles);
    let actual: Vec<f64> = gradient(floats::singles, &singles).into_iter().map(f64::from).collect();
    expect_within(1e-4, &actual, &slopes);
    let (_, tangent) = jvp(floats::singles, &singles, &[1.0; 6]);
    expect_within(1e-4, &[tangent.into()], &[slopes.iter().sum()]);

    interface::run();
    panics::run();
    println!("all passed");
}
