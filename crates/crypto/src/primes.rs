//! The search for an RSA key's primes. It may take seconds, so a query tries only a few candidates.

use std::num::NonZeroU32;

use crypto_primes::hazmat::{SetBits, SmallFactorsSieve, random_odd_integer};
use crypto_primes::{Flavor, is_prime};
use rand::rngs::ChaCha20Rng;
use rsa::BoxedUint;

use crate::fuel::Fuel;
use crate::refusal::{Result, unavailable};
use crate::rsa_keys::{MAX_PRIVATE_BITS, MIN_BITS, fuel_for};

const FUEL_PER_SEARCH: u64 = 16_000_000;
const FUEL_PER_SIEVE: u64 = 500_000;
/// A prime goes on to the Lucas test, which costs as much as this many first tests.
const LUCAS_TESTS: u64 = 4;

/// A prime that suits `exponent`, or nothing if this seed found none. Its two highest bits are set, so that the product
/// of two has all of their bits.
pub(crate) fn search(bits: u32, exponent: u32, random: &mut ChaCha20Rng, fuel: &mut Fuel) -> Result<Vec<u8>> {
    let Some(length) = NonZeroU32::new(bits).filter(|_| (MIN_BITS / 2..=MAX_PRIVATE_BITS / 2).contains(&bits)) else {
        return Err(unavailable(format_args!("generating an RSA key outside {MIN_BITS} to {MAX_PRIVATE_BITS} bits")));
    };
    if exponent < 3 || exponent.is_multiple_of(2) {
        return Err("the public exponent must be odd and at least 3".to_owned());
    }
    fuel.charge(FUEL_PER_SIEVE)?;
    let start =
        random_odd_integer::<BoxedUint, _>(random, length, SetBits::TwoMsb).map_err(|error| error.to_string())?;
    let sieve = SmallFactorsSieve::new(start.get(), length, false).map_err(|error| error.to_string())?;
    let per_test = fuel_for(bits, bits);
    let candidates = sieve.take((FUEL_PER_SEARCH / per_test) as usize);
    for candidate in candidates.filter(|candidate| suits(candidate, exponent)) {
        fuel.charge(per_test)?;
        if is_prime(Flavor::Any, &candidate) {
            fuel.charge(LUCAS_TESTS * per_test)?;
            return Ok(candidate.to_be_bytes().into());
        }
    }
    Ok(Vec::new())
}

/// Whether the exponent shares no factor with `candidate - 1`, and so has an inverse.
fn suits(candidate: &BoxedUint, exponent: u32) -> bool {
    let exponent = u64::from(exponent);
    let rest = candidate.to_be_bytes().iter().fold(0, |rest, byte| (rest << 8 | u64::from(*byte)) % exponent);
    let (mut divisor, mut rest) = (exponent, (rest + exponent - 1) % exponent);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    divisor == 1
}
