//! Compiles the bundled packs with the compiler itself, so that the command starts at once.

#![allow(
    dead_code,
    unused_imports,
    reason = "only the compiler's way through these modules is used"
)]

#[path = "src/check/mod.rs"]
mod check;
#[path = "src/compiler.rs"]
mod compiler;
#[path = "src/engine/mod.rs"]
mod engine;
#[path = "src/ir.rs"]
mod ir;
#[path = "src/lower/mod.rs"]
mod lower;
#[path = "src/syntax/mod.rs"]
mod syntax;

use std::path::Path;

fn main() {
    // These folders are embedded, and a new file in one must be noticed too.
    for folder in [
        "rules",
        "data",
        "src/corpus",
        "src/engine",
        "src/model",
        "src/stream",
    ] {
        println!("cargo::rerun-if-changed={folder}");
    }
    let compilation = compiler::compile(&Default::default(), compiler::Scrutiny::Errors)
        .expect("the packs are embedded");
    compilation
        .errors()
        .for_each(|error| eprintln!("{}\n", error.render(compilation.sources(), false)));
    let program = compilation
        .into_program()
        .expect("the bundled packs have errors");
    let blob = postcard::to_stdvec(&program).expect("a program can be serialised");
    std::fs::write(
        Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("bundled.bin"),
        blob,
    )
    .expect("the build folder can be written");
}
