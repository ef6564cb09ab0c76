fn main() {
    // The rule files are embedded, and a new one must be noticed too.
    println!("cargo::rerun-if-changed=rules");
}
