use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

fn weigh<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().enumerate().map(|(i, v)| (i + 1) as f64 * v.sin()).sum()
}

pub fn growth(x: &[f64]) -> f64 {
    let (mut values, mut indices) = (Vec::new(), Vec::new());
    for i in 0..40 {
        values.push(x[i % 6] * x[i % 5]);
        indices.push(i * 7 % 40);
    }
    let mut copy = values.clone();
    copy.extend_from_slice(x);
    copy.insert(1, x[2]);
    let removed = copy.remove(3) * copy.swap_remove(0) * copy.pop().unwrap();
    copy.retain(|&v| v > -1.0);
    copy.truncate(30);
    copy.shrink_to_fit();
    copy.resize(33, x[0]);
    drop(values.split_off(39));
    removed + weigh(&copy) + indices.iter().filter_map(|&i| values.get(i)).sum::<f64>()
}

pub fn nested(x: &[f64]) -> f64 {
    let mut matrix = vec![vec![0.0; x.len()]; 3];
    for (i, row) in matrix.iter_mut().enumerate() {
        for (j, entry) in row.iter_mut().enumerate() {
            *entry += x[i] * x[j];
        }
    }
    matrix.push(x.iter().map(|v| v.exp()).collect());
    matrix.swap(0, 3);
    let flat: Vec<f64> = matrix.clone().into_iter().flatten().collect();
    weigh(&flat) * matrix[1][2]
}

pub fn time_steps(x: &[f64]) -> f64 {
    let mut state = x.to_vec();
    let mut next = vec![0.0; x.len()];
    for _ in 0..5 {
        for i in 1..x.len() {
            next[i] = state[i] + 0.1 * state[i - 1].cos();
        }
        std::mem::swap(&mut state, &mut next);
        state = state.into_iter().map(|v| v * x[0]).collect();
    }
    state.reverse();
    state.rotate_left(2);
    weigh(&state)
}

pub fn sorted(x: &[f64]) -> f64 {
    let mut many: Vec<f64> =
        (0..50).map(|i| (x[i % 6] * (1 + i) as f64 + i as f64).sin()).collect();
    many.sort_by(|a, b| a.partial_cmp(b).unwrap());
    weigh(&many)
}

pub fn sorted_pairs(x: &[f64]) -> f64 {
    let mut pairs: Vec<(usize, f64)> = (0..30).map(|i| (i, (x[i % 6] + i as f64).cos())).collect();
    pairs.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
    pairs.iter().take(20).map(|&(i, v)| v * x[i % 6]).sum()
}

pub fn shared(x: &[f64]) -> f64 {
    let boxed = Box::new([x[0] * x[1], x[2]]);
    let slice: Box<[f64]> = x.iter().map(|v| v * v).collect();
    let total = Rc::new(RefCell::new(vec![x[3]]));
    let alias = Rc::clone(&total);
    alias.borrow_mut().push(boxed[0] * slice[4]);
    let cell = Cell::new(x[5]);
    cell.set(cell.get() * boxed[1]);
    let locked = Arc::new(Mutex::new(cell.get()));
    *locked.clone().lock().unwrap() *= x[1];
    let sum = weigh(total.borrow().iter()) + *locked.lock().unwrap();
    sum
}

pub fn queues(x: &[f64]) -> f64 {
    let (mut window, mut heap) = (VecDeque::new(), BinaryHeap::new());
    let mut total = 0.0;
    for i in 0..20 {
        window.push_back(x[i % 6] * total + 1.0);
        heap.push(i * 5 % 6);
        if i % 3 == 2 {
            total = (total + window.pop_front().unwrap() * x[heap.pop().unwrap()]).sin();
        }
    }
    total + weigh(&window)
}

pub fn hash_map(x: &[f64]) -> f64 {
    let mut map = HashMap::new();
    for i in 0..40 {
        *map.entry(i % 17).or_insert(1.0) *= x[i % 6];
    }
    let removed = map.remove(&3).unwrap();
    removed * map[&5] + map.iter().map(|(&key, value)| key as f64 * value).sum::<f64>()
}

pub fn tree_map(x: &[f64]) -> f64 {
    let mut map = BTreeMap::new();
    for i in 0..60 {
        *map.entry(i * 7 % 31).or_insert(1.0) *= x[i % 6];
    }
    map.remove(&3).unwrap() * map[&5] + weigh(map.values())
}
