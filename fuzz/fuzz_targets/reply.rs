#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| tomc::fuzzing::model_reply(text));
