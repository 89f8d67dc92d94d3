//! With the `cuda` feature, compiles the GPU kernels. Without it there is nothing to do.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Each family of cards, with the first toolkit that knows it. All get machine code, since a driver that is older
/// than the toolkit cannot compile its PTX; that is only for later families.
const FAMILIES: [(u32, (u32, u32)); 5] = [(75, (12, 0)), (80, (12, 0)), (90, (12, 0)), (100, (12, 8)), (120, (12, 8))];
/// Each format, with the first family that has it.
const FORMATS: [(&str, u32); 3] = [("bf16", 80), ("fp16", 75), ("f32", 75)];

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
    let release = version.split_once("release ").and_then(|(_, rest)| {
        let (major, minor) = rest.split_once(',')?.0.split_once('.')?;
        major.parse::<u32>().ok().zip(minor.parse::<u32>().ok())
    });
    let release = release.filter(|it| it.0 >= 12).ok_or(format!("{} is not of CUDA 12 or later", nvcc.display()))?;
    println!("cargo::rustc-env=NOMOLAB_CUDA_MAJOR={}", release.0);

    for (format, first) in FORMATS {
        let families = FAMILIES.iter().filter(|(family, since)| *family >= first && *since <= release);
        run(Command::new(&nvcc)
            .args(["--fatbin", "--no-compress", "--threads=0", "-std=c++17", "src/ops/cuda/kernels/all.cu"])
            .args([format!("-DFORMAT={format}"), format!("-DFORMAT_{format}")])
            // The kernels use no instruction that is later than Ampere's.
            .args(families.map(|(family, _)| format!("-gencode=arch=compute_{},code=sm_{family}", family.min(&80))))
            .arg("-gencode=arch=compute_80,code=compute_80")
            .arg("-o")
            .arg(out.join(format!("{format}.fatbin"))))?;
    }
    Ok(())
}
