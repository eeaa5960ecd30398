# Tests every push. From main it publishes the page, and from a tag such as v0.1.0 the release archive.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    # The oldest runner, since the binary needs a C library at least as new as the one that built it.
    runs-on: ubuntu-22.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ndlab
            ~/.cargo/registry
          key: ndlab-${{ hashFiles('Cargo.lock', 'Cargo.toml', 'scripts/tools.sh') }}
          restore-keys: ndlab-
      - run: .ci/run
      - name: Gather the archive and the page
        run: |
          mv ~/.cache/ndlab/target/archives archives
          ~/.cache/ndlab/target/release/ndlab export-site site
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: archives
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  page:
    if: github.event_name == 'push' && github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archives
          path: archives
      - run: gh release create "$GITHUB_REF_NAME" archives/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
