//! The compiled kernels that the build embedded.

pub struct Image {
    /// Compute capability, as ten times the major version plus the minor.
    pub target: u32,
    pub is_ptx: bool,
    pub bytes: &'static [u8],
}

/// Cubins in ascending order, then PTX. It is empty in a build without NVRTC.
pub static IMAGES: &[Image] = include!(concat!(env!("OUT_DIR"), "/images.rs"));

/// The newest cubin of the GPU's own family, or else PTX for its driver to compile.
pub fn image_for(capability: u32) -> Option<&'static Image> {
    let usable = || IMAGES.iter().filter(move |image| image.target <= capability);
    usable()
        .rfind(|image| !image.is_ptx && image.target / 10 == capability / 10)
        .or_else(|| usable().find(|image| image.is_ptx))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_family_from_maxwell_on_has_an_image() {
        let chosen = |capability| image_for(capability).map(|image| (image.target, image.is_ptx));
        for (capability, target) in
            [(52, 52), (61, 60), (72, 70), (75, 75), (89, 80), (90, 90), (103, 100), (121, 120)]
        {
            assert_eq!(chosen(capability), Some((target, false)));
        }
        assert_eq!([110, 130].map(chosen), [Some((90, true)); 2]);
        assert_eq!([37, 50].map(chosen), [None; 2]);
    }
}
