.DEFAULT_GOAL := dist
.PHONY: tools native sim

NVRTC := .tools/nvrtc/nvidia/cuda_nvrtc/lib/libnvrtc.so.12

tools: $(NVRTC)

$(NVRTC):
	python3 -m pip install --quiet --no-deps --target .tools/nvrtc nvidia-cuda-nvrtc-cu12==12.9.86

native: tools
	cargo build --release -p emberwood-jni -p emberwood-codegen -p emberwood-bench

sim: tools
	cargo run --quiet -p emberwood-cuda-sim -- target/cuda-sim

include jvm.mk
