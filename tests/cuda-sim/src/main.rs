//! Puts the simulator in a folder, for processes that find it through `LD_LIBRARY_PATH`.

use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let folder = match arguments.as_slice() {
        [folder] if !folder.to_string_lossy().starts_with('-') => Path::new(folder),
        _ => {
            eprintln!("usage: emberwood-cuda-sim FOLDER");
            return ExitCode::from(2);
        }
    };
    match export(folder) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot put the simulator in {}: {error}", folder.display());
            ExitCode::FAILURE
        }
    }
}

fn export(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // Writing over the file in place would crash a process that has it mapped.
    let partial = folder.join(format!("libcuda.so.{}.partial", std::process::id()));
    fs::copy(emberwood_cuda_sim::driver_path()?, &partial)?;
    fs::rename(&partial, folder.join("libcuda.so"))?;
    // A link and not a copy, so that a process that opens both names sees one device.
    std::os::unix::fs::symlink("libcuda.so", &partial)?;
    fs::rename(&partial, folder.join("libcuda.so.1"))
}
