use std::process::ExitCode;

fn main() -> ExitCode {
    nomolab::cli::main()
}
