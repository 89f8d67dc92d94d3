//! With the `cuda` feature, compiles the GPU kernels. Without it there is nothing to do.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Machine code for the cards that use each format, and PTX from which a driver makes it for later ones.
const TARGETS: [(&str, &[&str]); 3] = [
    ("bf16", &["arch=compute_80,code=sm_80", "arch=compute_90,code=[sm_90,compute_90]"]),
    ("fp16", &["arch=compute_75,code=[sm_75,compute_75]"]),
    ("f32", &["arch=compute_75,code=[sm_75,compute_75]"]),
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_CUDA").is_some()
        && let Err(error) = compile_kernels()
    {
        error.lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn nvcc() -> PathBuf {
    let roots = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(|name| {
        println!("cargo::rerun-if-env-changed={name}");
        env::var_os(name)
    });
    let mut folders: Vec<_> = roots.map(|root| Path::new(&root).join("bin")).collect();
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.push("/usr/local/cuda/bin".into());
    folders.iter().map(|folder| folder.join("nvcc")).find(|path| path.is_file()).unwrap_or("nvcc".into())
}

fn run(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        format!("cannot run nvcc ({error}); install the CUDA toolkit and set CUDA_HOME, as docs/gpu.md describes")
    })?;
    if !output.status.success() {
        return Err(format!("nvcc failed:\n{}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn compile_kernels() -> Result<(), String> {
    println!("cargo::rerun-if-changed=src/ops/cuda/kernels");
    let (nvcc, out) = (nvcc(), PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo set no OUT_DIR")?));
    let version = run(Command::new(&nvcc).arg("--version"))?;
    let major = version.split_once("release ").and_then(|(_, rest)| rest.split_once('.')?.0.parse::<u32>().ok());
    let major = major.filter(|&major| major >= 12).ok_or(format!("{} is not of CUDA 12 or later", nvcc.display()))?;
    println!("cargo::rustc-env=NOMOLAB_CUDA_MAJOR={major}");

    for (format, targets) in TARGETS {
        run(Command::new(&nvcc)
            .args(["--fatbin", "--no-compress", "-std=c++17", "src/ops/cuda/kernels/all.cu"])
            .args([format!("-DFORMAT={format}"), format!("-DFORMAT_{format}")])
            .args(targets.iter().map(|target| format!("-gencode={target}")))
            .arg("-o")
            .arg(out.join(format!("{format}.fatbin"))))?;
    }
    Ok(())
}
