//! Reads a cubin or PTX text far enough to accept or refuse it as a real driver would.

use std::ffi::CStr;

use cudarc::driver::sys::CUresult;
use elf::ElfBytes;
use elf::abi::{ELFMAGIC, EM_CUDA};
use elf::endian::LittleEndian;

use crate::settings::Settings;

/// The names of the kernels in the image, if the simulated device could run it.
///
/// # Safety
/// `image` must point to a whole ELF file or to text that ends in a zero byte.
pub unsafe fn kernel_names(image: *const u8, settings: &Settings) -> Result<Vec<String>, CUresult> {
    // SAFETY: an ELF header has a zero byte in its padding, so both kinds of image contain one.
    let text = unsafe { CStr::from_ptr(image.cast()) };
    if text.to_bytes().starts_with(&ELFMAGIC) {
        // SAFETY: it is a whole ELF file.
        cubin_kernels(unsafe { elf_file(image) }, settings)
    } else {
        ptx_kernels(&text.to_string_lossy(), settings)
    }
}

/// The driver API passes no length, so take it from the header: the section table follows the contents.
///
/// # Safety
/// `image` must point to a whole 64-bit ELF file that outlives the result.
unsafe fn elf_file<'a>(image: *const u8) -> &'a [u8] {
    // SAFETY: the file starts with its header, and holds the tables that the header describes.
    unsafe {
        let header = image.cast::<libc::Elf64_Ehdr>().read_unaligned();
        let sections = header.e_shoff + u64::from(header.e_shnum) * u64::from(header.e_shentsize);
        let segments = header.e_phoff + u64::from(header.e_phnum) * u64::from(header.e_phentsize);
        std::slice::from_raw_parts(image, sections.max(segments) as usize)
    }
}

fn cubin_kernels(bytes: &[u8], settings: &Settings) -> Result<Vec<String>, CUresult> {
    const INVALID: CUresult = CUresult::CUDA_ERROR_INVALID_IMAGE;
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).map_err(|_| INVALID)?;
    let Ok((Some(sections), Some(names))) = file.section_headers_with_strtab() else { return Err(INVALID) };
    if file.ehdr.e_machine != EM_CUDA {
        return Err(INVALID);
    }
    // The architecture moved to the second byte of the flags in the format that came with sm_100.
    let architecture = (file.ehdr.e_flags >> if file.ehdr.abiversion >= 8 { 8 } else { 0 }) & 0xFF;
    let device = settings.compute_capability;
    if architecture / 10 != device / 10 || architecture > device {
        return Err(CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU);
    }
    let kernel = |name: u32| Some(names.get(name as usize).ok()?.strip_prefix(".text.")?.to_owned());
    Ok(sections.iter().filter_map(|section| kernel(section.sh_name)).collect())
}

fn ptx_kernels(text: &str, settings: &Settings) -> Result<Vec<String>, CUresult> {
    let directive = |name| text.lines().find_map(|line| line.trim().strip_prefix(name));
    let version = directive(".version ").and_then(driver_for_ptx_version);
    let target = directive(".target sm_")
        .and_then(|rest| rest.split(|symbol: char| !symbol.is_ascii_digit()).next()?.parse::<u32>().ok());
    let (Some(needed_driver), Some(target)) = (version, target) else {
        return Err(CUresult::CUDA_ERROR_INVALID_IMAGE);
    };
    if needed_driver > settings.driver_version {
        return Err(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    }
    if target > settings.compute_capability {
        return Err(CUresult::CUDA_ERROR_INVALID_PTX);
    }
    let entries = text.split(".entry ").skip(1);
    Ok(entries.filter_map(|rest| Some(rest.split_once('(')?.0.trim().to_owned())).collect())
}

/// The first driver that compiles this version of PTX.
fn driver_for_ptx_version(version: &str) -> Option<u32> {
    let (major, minor) = version.split_once('.')?;
    let (major, minor) = (u32::from(major.parse::<u8>().ok()?), u32::from(minor.parse::<u8>().ok()?));
    // CUDA 12.5 and 12.6 share PTX 8.5, so the numbers are one apart from there on.
    let skipped = u32::from(major == 8 && minor > 5);
    Some((major + 4) * 1000 + (minor + skipped) * 10)
}
