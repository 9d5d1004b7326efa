//! Generic functions whose instances share a name, closures, trait objects and recursion.
use std::collections::BTreeMap;

/// Debian 12's Rust does not have this in std::hint.
#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

trait Weigh {
    fn weigh(&self) -> u32;
}

impl Weigh for u32 {
    #[inline(never)]
    fn weigh(&self) -> u32 {
        leaf(*self) >> 8
    }
}

impl<T: Weigh> Weigh for Vec<T> {
    #[inline(never)]
    fn weigh(&self) -> u32 {
        self.iter().fold(0, |sum, item| sum ^ item.weigh())
    }
}

#[inline(never)]
fn leaf(value: u32) -> u32 {
    black_box(value).wrapping_mul(2654435761)
}

#[inline(never)]
fn descend(depth: u32) -> u32 {
    if depth == 0 { leaf(0) } else { black_box(descend(depth - 1)) ^ leaf(depth) }
}

#[inline(never)]
fn forward(value: u32) -> u32 {
    leaf(value + 1)
}

#[inline(never)]
fn work(rounds: u32) -> u32 {
    let mut numbers: Vec<u32> = (0..rounds).map(forward).collect();
    numbers.sort_unstable();
    let tree: BTreeMap<u32, u32> = numbers.iter().map(|&number| (number % 23, number)).collect();
    let things: [Box<dyn Weigh>; 2] = [Box::new(vec![numbers.clone(), numbers]), Box::new(7)];
    black_box(&things).iter().map(|thing| thing.weigh()).fold(tree.len() as u32, |a, b| a ^ b)
}

fn main() {
    black_box(work(black_box(60)));
    black_box(descend(black_box(4)));
    black_box(work(black_box(5)));
}
