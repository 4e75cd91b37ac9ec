//! Any bytes, as a script, a snippet or an expression, are compiled or refused with no fault of the host.
#![no_main]

use stepbox_policy::{ErrorKind, StepError};
use stepbox_source::{Bundle, Expression, Language, Surroundings};

fn check<T>(outcome: Result<T, StepError>) {
    assert!(outcome.as_ref().err().is_none_or(|error| error.kind != ErrorKind::Host), "{:?}", outcome.err());
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for language in [Language::JavaScript, Language::TypeScript, Language::Python] {
        let entry = format!("f/a/step.{}", language.extension());
        check(Bundle::gather(language, &entry, bytes.to_vec(), Surroundings::default()).map(|bundle| {
            check(bundle.compile());
            check(bundle.into_snippet().compile());
        }));
    }
    check(Expression::parse(&String::from_utf8_lossy(bytes)));
});
