//! The fuzz targets, on a fixed series of damaged inputs. `tests/fuzz/run` explores further.

use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::targets;
use crate::support::need;

const CASES: u32 = 400;

#[derive(Debug, Clone)]
enum Harm {
    Overwrite(Vec<u8>),
    Fill(u8, usize),
    Remove(usize),
    Cut,
}

fn harms() -> impl Strategy<Value = Vec<(Index, Harm)>> {
    let harm = prop_oneof![
        6 => vec(any::<u8>(), 1..5).prop_map(Harm::Overwrite),
        2 => (prop_oneof![Just(0), Just(0xFF), Just(b'9')], 1..40usize)
            .prop_map(|(byte, len)| Harm::Fill(byte, len)),
        1 => (1..200usize).prop_map(Harm::Remove),
        1 => Just(Harm::Cut),
    ];
    vec((any::<Index>(), harm), 0..6)
}

fn harmed(mut input: Vec<u8>, harms: Vec<(Index, Harm)>) -> Vec<u8> {
    for (place, harm) in harms {
        let at = place.index(input.len() + 1);
        let (len, bytes) = match harm {
            Harm::Overwrite(bytes) => (bytes.len(), bytes),
            Harm::Fill(byte, len) => (len, vec![byte; len]),
            Harm::Remove(len) => (len, vec![]),
            Harm::Cut => (input.len(), vec![]),
        };
        input.splice(at..input.len().min(at + len), bytes);
    }
    input
}

#[test]
fn no_input_breaks_a_fuzz_target() {
    ["zstd", "lz4", "bzip2", "xz", "brotli"].into_iter().for_each(need);
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/wal");
    for target in targets::TARGETS {
        let seeds = (target.seeds)(&fixtures);
        let config = Config {
            cases: CASES,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&(any::<Index>(), harms()), |(seed, harms)| {
            (target.run)(&harmed(seed.get(&seeds).clone(), harms));
            Ok(())
        });
        outcome.unwrap_or_else(|error| panic!("{}: {error}", target.name));
    }
}
