unsafe extern "C" {
    fn __wasm_call_ctors();
}

fn main() {
    // Unless something calls this, the linker runs Burn's static constructors again on every call from JavaScript.
    // SAFETY: the linker defines the function, and this is its only call, before any other code.
    unsafe { __wasm_call_ctors() };
    ndlab_app::worker::serve_webgpu();
}
