fn main() {
    ndlab_app::worker::serve_cpu();
}
