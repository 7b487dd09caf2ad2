# The PostgreSQL server of the tests and of `deploy/run demo --cluster`.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18.6
