//! The manifest of the generated crate's runtime. Its versions and features come from tomc's own.

use toml::{Table, Value};

/// What `corpus`, `engine` and `stream` depend on.
const NEEDED: [&str; 23] = [
    "anyhow",
    "clap",
    "csv",
    "dirs",
    "flate2",
    "hashbrown",
    "indexmap",
    "infer",
    "memchr",
    "mimalloc",
    "nom",
    "postcard",
    "regex",
    "regex-automata",
    "rust-stemmers",
    "rustc-hash",
    "same-file",
    "serde",
    "serde_json",
    "smallvec",
    "thiserror",
    "unicode-normalization",
    "walkdir",
];
const NEEDED_BY_MODEL: [&str; 9] = [
    "fastrand",
    "httpdate",
    "indicatif",
    "minijinja",
    "rusqlite",
    "rustls-native-certs",
    "sha2",
    "ureq",
    "webpki-root-certs",
];

pub fn runtime() -> String {
    let own: Table = include_str!("../../Cargo.toml")
        .parse()
        .expect("cargo has read it");
    let dependency = |name: &str, is_optional: bool| {
        let mut entry = match own["dependencies"][name].clone() {
            Value::Table(entry) => entry,
            version => Table::from_iter([("version".to_owned(), version)]),
        };
        entry.insert("optional".to_owned(), is_optional.into());
        (name.to_owned(), Value::Table(entry))
    };
    let needed = NEEDED.map(|name| dependency(name, false)).into_iter();
    let dependencies: Table = needed
        .chain(NEEDED_BY_MODEL.map(|name| dependency(name, true)))
        .collect();
    let (edition, for_model) = (
        own["package"]["edition"].clone(),
        NEEDED_BY_MODEL.map(|name| format!("dep:{name}")).to_vec(),
    );
    let manifest = toml::toml! {
        dependencies = dependencies

        [package]
        name = "tomc-runtime"
        version = "0.0.0"
        edition = edition

        [features]
        model = for_model

        // A solver is built without Parquet, which is slow to compile.
        [lints.rust.unexpected_cfgs]
        level = "warn"
        check-cfg = ["cfg(feature, values(\"parquet\"))"]
    };
    manifest.to_string()
}
