//! Finding a GPU. CubeCL panics on its own thread when it opens one that is not there, so we ask first.

use super::Gpu;
use crate::device::DeviceError;
use burn::tensor::wgpu::{WgpuBackend, wgpu::DeviceType};
use cubecl::wgpu::{WgpuDevice, WgpuDeviceKind};

/// Starts wgpu through Burn, so that Burn's operations and our kernels share one client. Once for each device.
async fn through_wgpu(api: &'static str, backend: WgpuBackend, kind: WgpuDeviceKind) -> Result<Gpu, DeviceError> {
    use burn::tensor::DeviceKind;
    let burn_kind = match kind {
        WgpuDeviceKind::DiscreteGpu(index) => DeviceKind::DiscreteGpu(index),
        WgpuDeviceKind::IntegratedGpu(index) => DeviceKind::IntegratedGpu(index),
        WgpuDeviceKind::VirtualGpu(index) => DeviceKind::VirtualGpu(index),
        WgpuDeviceKind::Cpu => DeviceKind::Cpu,
        _ => DeviceKind::DefaultDevice,
    };
    let options = burn::tensor::Device::wgpu_options().graphics_api(backend).device_kind(burn_kind);
    let started = options.init_with_setup_async().await;
    let (burn, setup) = started.map_err(|error| DeviceError::Missing { api, cause: error.to_string() })?;
    let client = cubecl::Device::Wgpu(WgpuDevice::new(kind).on(backend)).client();
    Ok(Gpu::new(api, client, burn, setup.adapter.get_info().device_type == DeviceType::Cpu))
}

#[cfg(feature = "webgpu")]
impl Gpu {
    pub async fn webgpu() -> Result<Self, DeviceError> {
        through_wgpu("WebGPU", WgpuBackend::WebGpu, WgpuDeviceKind::DefaultDevice).await
    }
}

#[cfg(feature = "native")]
mod native {
    use super::*;
    use burn::tensor::wgpu::wgpu::{Backends, Instance, InstanceDescriptor};
    use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};
    use cubecl::cuda::CudaDevice;
    use cubecl::future::block_on;
    use cudarc::{driver, nvrtc};
    use std::sync::{Arc, LazyLock};

    static VULKAN_KIND: LazyLock<Option<WgpuDeviceKind>> = LazyLock::new(best_vulkan_kind);

    static VULKAN: LazyLock<Result<Gpu, DeviceError>> = LazyLock::new(|| {
        let cause = "no Vulkan driver offers a device; install your GPU's driver and the Vulkan loader".into();
        let kind = VULKAN_KIND.clone().ok_or(DeviceError::Missing { api: "Vulkan", cause })?;
        configure();
        block_on(through_wgpu("Vulkan", WgpuBackend::Vulkan, kind))
    });

    impl Gpu {
        /// The first real GPU. Shapes that its kernels lack will go to the CPU.
        pub fn best() -> Option<Self> {
            let real_vulkan = || VULKAN_KIND.as_ref().filter(|kind| **kind != WgpuDeviceKind::Cpu);
            let gpu = Self::cuda().ok().or_else(|| real_vulkan().and_then(|_| Self::vulkan().ok()))?;
            Some(Self { named: false, ..gpu })
        }

        pub fn cuda() -> Result<Self, DeviceError> {
            Self::cuda_at(0)
        }

        fn cuda_at(index: usize) -> Result<Self, DeviceError> {
            // Held until CubeCL holds it too, so that it is made only once.
            let _context = cuda_context(index).map_err(|cause| DeviceError::Missing { api: "CUDA", cause })?;
            configure();
            let client = cubecl::Device::Cuda(CudaDevice::new(index)).client();
            Ok(Self::new("CUDA", client, burn::tensor::Device::cuda(index), false))
        }

        pub fn vulkan() -> Result<Self, DeviceError> {
            VULKAN.clone()
        }

        /// This first GPU, and the others of its API that can be opened. On Vulkan those are the discrete ones.
        pub fn with_others(self) -> Vec<Self> {
            let others: Vec<_> = if self.api == "CUDA" {
                (1..driver::CudaContext::device_count().unwrap_or(0) as usize).map(Self::cuda_at).collect()
            } else {
                let count = vulkan_types().into_iter().filter(|&kind| kind == DeviceType::DiscreteGpu).count();
                let open = |index| through_wgpu("Vulkan", WgpuBackend::Vulkan, WgpuDeviceKind::DiscreteGpu(index));
                (1..count).map(|index| block_on(open(index))).collect()
            };
            let named = self.named;
            [self].into_iter().chain(others.into_iter().flatten().map(|gpu| Self { named, ..gpu })).collect()
        }
    }

    /// Keeps compiled kernels in the user's cache folder, or in memory where that cannot be written.
    /// Setting this also stops CubeCL from reading a configuration out of the working directory.
    fn configure() {
        let mut config = CubeClRuntimeConfig::default();
        config.compilation.cache = true;
        config.environment.path = CacheConfig::Global;
        config.environment.name = "ndlab".into();
        CubeClRuntimeConfig::try_set(config);
    }

    fn vulkan_types() -> Vec<DeviceType> {
        let backends = Backends::VULKAN;
        let instance =
            Instance::new(InstanceDescriptor { backends, ..InstanceDescriptor::new_without_display_handle() });
        block_on(instance.enumerate_adapters(backends)).iter().map(|adapter| adapter.get_info().device_type).collect()
    }

    fn best_vulkan_kind() -> Option<WgpuDeviceKind> {
        let ranking = [
            (DeviceType::DiscreteGpu, WgpuDeviceKind::DiscreteGpu(0)),
            (DeviceType::IntegratedGpu, WgpuDeviceKind::IntegratedGpu(0)),
            (DeviceType::VirtualGpu, WgpuDeviceKind::VirtualGpu(0)),
            (DeviceType::Cpu, WgpuDeviceKind::Cpu),
        ];
        let offered = vulkan_types();
        ranking.into_iter().find_map(|(wanted, kind)| offered.contains(&wanted).then_some(kind))
    }

    /// Kernels are compiled at run time, so CUDA needs NVRTC and the headers as well as the driver.
    fn cuda_context(index: usize) -> Result<Arc<driver::CudaContext>, String> {
        // SAFETY: this only tries to load the library.
        if !unsafe { driver::sys::is_culib_present() } {
            return Err("NVIDIA's driver (libcuda) is not installed".into());
        }
        match driver::CudaContext::device_count() {
            Ok(1..) => {}
            Ok(_) => return Err("NVIDIA's driver finds no GPU".into()),
            Err(error) => return Err(format!("NVIDIA's driver finds no GPU ({:?})", error.0)),
        }
        // SAFETY: as above.
        if !unsafe { nvrtc::sys::is_culib_present() } {
            return Err(
                "NVRTC (libnvrtc) was not found; install the CUDA toolkit and put it on the library path".into()
            );
        }
        let toolkit = cubecl::cuda::install::cuda_path();
        if !toolkit
            .is_some_and(|toolkit| ["mma.h", "crt/mma.h"].iter().all(|h| toolkit.join("include").join(h).exists()))
        {
            return Err("the CUDA headers were not found; set CUDA_PATH to the folder that holds include/mma.h".into());
        }
        let (mut newest, mut major, mut minor) = (0, 0, 0);
        // SAFETY: both libraries are there, and the calls only write these numbers.
        unsafe {
            driver::sys::cuDriverGetVersion(&mut newest);
            nvrtc::sys::nvrtcVersion(&mut major, &mut minor);
        }
        // A driver cannot load the PTX of a later toolkit. It gives its version as 1000 major + 10 minor.
        let (driver_major, driver_minor) = (newest / 1000, newest % 1000 / 10);
        if (major, minor) > (driver_major, driver_minor) {
            return Err(format!(
                "the toolkit is CUDA {major}.{minor}, but the driver stops at {driver_major}.{driver_minor}; \
                 update the driver or use an older toolkit"
            ));
        }
        // A GPU that another process holds exclusively, or has filled, refuses a context.
        driver::CudaContext::new(index).map_err(|error| format!("the GPU cannot be opened ({:?})", error.0))
    }
}
