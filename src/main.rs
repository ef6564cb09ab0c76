fn main() -> std::process::ExitCode {
    tomc::cli::main()
}
