//! HashMap seeds itself from the kernel, so its probes differ on every native run.
use std::collections::HashMap;

#[inline(never)]
fn count_words(total: u64) -> HashMap<String, u64> {
    let mut counts = HashMap::new();
    for i in 0..total {
        *counts.entry(format!("word{}", i * i % 10007)).or_insert(0) += 1;
    }
    counts
}

fn main() {
    println!("{}", count_words(200_000).len());
}

#[test]
fn half_of_the_residues_are_squares() {
    assert_eq!(count_words(3_000_000).len(), 5004);
}

#[test]
fn every_word_is_counted() {
    assert_eq!(count_words(3_000_000).values().sum::<u64>(), 3_000_000);
}

#[test]
#[should_panic]
fn a_missing_word_panics() {
    let _ = count_words(10)["absent"];
}
