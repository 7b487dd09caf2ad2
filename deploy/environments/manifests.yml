# What checks deploy/cluster with no container engine and no Kubernetes.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - docker-compose=5.5.1
  - kubernetes-client=1.34.3
  - python=3.11.17
  - pip=26.2.1
  - pip:
      - kubernetes-validate==1.37.0
