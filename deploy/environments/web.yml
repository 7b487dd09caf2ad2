# The tools that build the TypeScript SDK and the web page. Their libraries are pinned in package.json files.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=22.22.3
  - esbuild=0.28.0
  - biome=2.4.10
