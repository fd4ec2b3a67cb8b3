//! What opening a GPU says about each kind of host.

use emberwood_cuda::{Gpu, supported_gpus};

fn refusal(ordinal: usize) -> String {
    let message = Gpu::open(ordinal).err().expect("the GPU should be refused").to_string();
    let supported = supported_gpus().map_err(|error| error.to_string());
    assert_eq!(supported, if ordinal == 0 { Err(message.clone()) } else { Ok(vec![0]) });
    assert!(
        message.ends_with("compute capability 5.2 or later and driver 525 (CUDA 12.0) or later"),
        "{message}"
    );
    message
}

#[test]
fn every_supported_card_accepts_its_image() {
    let sim = emberwood_cuda_sim::install();
    for capability in [52, 53, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 110, 120, 121] {
        sim.set_compute_capability(capability);
        assert_eq!(Gpu::open(0).unwrap().name(), "cuda:0 (Emberwood CUDA simulator)");
    }
}

#[test]
fn an_unusable_host_is_described() {
    let sim = emberwood_cuda_sim::install();
    assert!(refusal(1).starts_with("found 1 GPUs, so none with number 1"));
    sim.set_compute_capability(37);
    assert!(refusal(0).starts_with("found cuda:0 (Emberwood CUDA simulator), of compute capability 3.7"));
    sim.set_driver_version(11_040);
    assert!(refusal(0).starts_with("found a driver for CUDA 11.4"));
    sim.set_init_error(34);
    assert!(refusal(0).starts_with("found the CUDA toolkit's stub"));
    sim.set_init_error(100);
    assert!(refusal(0).starts_with("found a CUDA driver but no GPU"));
}
