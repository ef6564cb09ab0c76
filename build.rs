fn main() {
    // These folders are embedded, and a new file in one must be noticed too.
    for folder in ["rules", "data", "src"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
