use std::process::ExitCode;

fn main() -> ExitCode {
    nomolab::main()
}
