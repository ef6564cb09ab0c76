#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| tomc::fuzzing::cell(text));
