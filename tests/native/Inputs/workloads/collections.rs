// Rust's collections, threads, wide integers and unwinding.
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

fn round(mut seed: u128) -> String {
    let mut numbers: Vec<u32> = (0..100_000)
        .map(|_| {
            seed = seed.wrapping_mul(0x2360ed051fc65da44385df649fccf645) | 1;
            (seed % 1_000_003) as u32
        })
        .collect();
    let mut ordered = BTreeMap::new();
    let mut counts: HashMap<String, u8> = HashMap::new();
    for number in &numbers {
        *ordered.entry(number % 5000).or_insert(0.0) += (*number as f64).sqrt();
        let count = counts.entry((number % 777).to_string()).or_default();
        *count = count.saturating_add(3);
    }
    let mut heap: BinaryHeap<_> = numbers.iter().map(|n| n.rotate_left(9).count_ones()).collect();
    numbers.sort();
    let total: u64 = counts.values().map(|&count| count as u64).sum();
    format!("{} {:?} {} {}", numbers[999], heap.pop(), ordered[&7] as i16, total)
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    let shared = Arc::new((AtomicU64::new(0), Mutex::new(0)));
    std::thread::scope(|scope| {
        for i in 0..3 {
            let shared = &shared;
            scope.spawn(move || *shared.1.lock().unwrap() += shared.0.fetch_max(i, Ordering::SeqCst) * 0 + i);
        }
    });
    std::panic::set_hook(Box::new(|_| {}));
    let caught = std::panic::catch_unwind(|| vec![String::from("a")][rounds].len()).is_err();
    println!("{:?} {:?} {}", shared.0, shared.1.lock().unwrap(), caught);
    for seed in 0..rounds {
        println!("{}", round(seed as u128 + 5));
    }
}
