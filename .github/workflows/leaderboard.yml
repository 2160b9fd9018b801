# Runs the demo suite, and publishes its leaderboard. Set the repository's Pages source to
# "GitHub Actions" first.
name: leaderboard

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

env:
  SUITE: demo

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - name: Install, with a torch that leaves out CUDA, as the runner has no GPU
        run: |
          pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
          pip install .
      - name: Run the suite and build the site
        run: |
          padbench run --suite "$SUITE"
          padbench data audit demo
          padbench leaderboard --html site --format markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
