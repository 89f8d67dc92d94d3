use std::process::ExitCode;

fn main() -> ExitCode {
    nomolab::main(std::env::args_os()).into()
}
