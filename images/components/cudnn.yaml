name: cudnn
releases: [7.6, 8.0, 8.1, 8.2, 8.3, 8.4, 8.5, 8.6, 8.7, 8.8, 8.9,
           9.0, 9.1, 9.2, 9.3, 9.4, 9.5, 9.6, 9.7, 9.8, 9.9, 9.10, 9.11, 9.12, 9.13, 9.14, 9.15, 9.16,
           9.17, 9.18, 9.19, 9.20, 9.21, 9.22, 9.23, 9.24, 9.25, 9.26, 9.27, 9.28, 9.29]
companions: [cuda]
project: nvidia-cudnn-cu{cuda_major}
owns: [libcudnn*.so*]
reports:
  - {library: libcudnn, symbol: cudnnGetVersion, call: return, scales: [[10000, 100, 1], [1000, 100, 1]]}

recipes:
  - when: {arch: jetson, cudnn: "8.0"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.5 main
        key: &jetson-key https://repo.download.nvidia.com/jetson/jetson-ota-public.asc
        packages: &v8 ["libcudnn8={version}*", "libcudnn8-dev={version}*"]
  - when: {arch: jetson, cudnn: "8.2"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.7 main
        key: *jetson-key
        packages: *v8
  - when: {arch: jetson, cudnn: "8.6"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r35.4 main
        key: *jetson-key
        packages: *v8
  - when: {arch: jetson, cudnn: "9.3"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r36.4 main
        key: *jetson-key
        packages: &v9
          - libcudnn9-cuda-{cuda_major}={version}*
          - libcudnn9-dev-cuda-{cuda_major}={version}*
  - when: {arch: jetson, cudnn: "9.12"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r38.4 main
        key: *jetson-key
        packages: *v9
  - when: {arch: jetson, cudnn: "9.20"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r39.2 main
        key: *jetson-key
        packages: *v9
  - when: {arch: jetson}
    unavailable: >-
      For Jetson the catalogue has cuDNN 8.0, 8.2, 8.6, 9.3, 9.12 and 9.20. Choose one of those, or give this
      version a path

  # Before 8.5 there are only Debian packages. Their suffix names the toolkit that built them; a build
  # for CUDA 11 serves every later 11.x. apt reads a last * as "starts with", so a glob ends in two.
  - when: {arch: aarch64, cudnn: "<8.5"}
    unavailable: For Arm servers the catalogue starts at cuDNN 8.5. Give this version a path or an image
  - when: {cudnn: "<=8.0", cuda: "<=11.0"}
    source:
      base: ubuntu:18.04
      apt:
        repository: &ml https://developer.download.nvidia.com/compute/machine-learning/repos/ubuntu1804/x86_64 /
        key: &ml-key https://developer.download.nvidia.com/compute/machine-learning/repos/ubuntu1804/x86_64/7fa2af80.pub
        packages:
          - libcudnn{major}={version}*+cuda{cuda_major}.{cuda_minor}
          - libcudnn{major}-dev={version}*+cuda{cuda_major}.{cuda_minor}
  - when: {cudnn: "8.0"}
    source:
      base: ubuntu:18.04
      apt:
        repository: *ml
        key: *ml-key
        packages: &any-minor
          - libcudnn8={version}*+cuda{cuda_major}.**
          - libcudnn8-dev={version}*+cuda{cuda_major}.**
  - when: {cudnn: "<8.5"}
    source:
      base: ubuntu:18.04
      apt:
        repository: https://developer.download.nvidia.com/compute/cuda/repos/ubuntu1804/x86_64 /
        key: https://developer.download.nvidia.com/compute/cuda/repos/ubuntu1804/x86_64/3bf863cc.pub
        packages: *any-minor

  # A wheel brings cuBLAS as a wheel, so it serves only where CUDA itself comes from wheels.
  - when: {arch: x86_64, cuda: ">=11.8"}
    source: &wheel {pip: "nvidia-cudnn-cu{cuda_major}{spec}"}
  - when: {arch: aarch64, cuda: ">=12.4", cudnn: ">=9.2"}
    source: *wheel
  - when: {cudnn: ["9.12", ">=9.15"]}
    unavailable: On an Arm server this cuDNN needs CUDA 12.4 or later. Choose one, or give this version a path
  - source:
      redist:
        components: [cudnn]
        variant: cuda{cuda_major}
        manifests:
          8.5: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_8.5.0.json
          8.6: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_8.6.0.json
          8.7: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_8.7.0.json
          8.8: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_8.8.1.json
          8.9: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_8.9.7.json
          9.0: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.0.0.json
          9.1: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.1.1.json
          9.2: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.2.1.json
          9.3: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.3.0.json
          9.4: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.4.0.json
          9.5: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.5.1.json
          9.6: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.6.0.json
          9.7: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.7.1.json
          9.8: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.8.0.json
          9.9: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.9.0.json
          9.10: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.10.2.json
          9.11: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.11.1.json
          9.13: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.13.1.json
          9.14: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.14.0.json

rules:
  - id: cudnn7-cuda
    versions: "7.6"
    needs: {cuda: "<=10.2"}
    source: &matrix https://docs.nvidia.com/deeplearning/cudnn/archives/cudnn-803/support-matrix/index.html
  - {id: cudnn8.0-cuda, versions: ">=8.0,<=8.4", needs: {cuda: ">=10.1,<=11"}, source: *matrix}
  - id: cudnn8.5-cuda
    versions: ">=8.5,<=8.7"
    needs: {cuda: ["10", "11"]}
    source: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_8.7.0.json
  - id: cudnn8.8-cuda
    versions: ">=8.8,<=9.10"
    needs: {cuda: ["11", "12"]}
    source: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.10.2.json
  - id: cudnn9.11-cuda
    versions: "9.11"
    needs: {cuda: "12"}
    source: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.11.1.json
  - id: cudnn9.12-cuda
    versions: ">=9.12"
    needs: {cuda: ["12", "13"]}
    source: https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.14.0.json
  - id: cudnn8.9-gpu
    versions: "8.9"
    needs: {capability: ">=5.0"}
    source: https://docs.nvidia.com/deeplearning/cudnn/archives/cudnn-896/support-matrix
  - id: cudnn9-gpu
    versions: ">=9.0,<9.11"
    needs: {capability: ">=5.0"}
    source: https://docs.nvidia.com/deeplearning/cudnn/backend/v9.10.0/reference/support-matrix.html
  # These two are one limit. It has two ids because matrix files may overrule the second.
  - id: cudnn9.11-gpu
    versions: ">=9.11,<9.17"
    needs: {capability: ">=7.5"}
    source: https://docs.nvidia.com/deeplearning/cudnn/backend/v9.11.0/reference/support-matrix.html
  - id: cudnn9.17-gpu
    versions: ">=9.17"
    needs: {capability: ">=7.5"}
    source: https://docs.nvidia.com/deeplearning/cudnn/latest/support-matrix/index.html

  # A Jetson's packages are built for one major release of its system, which holds the driver.
  - id: cudnn8.0-l4t
    versions: ["8.0", "8.2"]
    needs: {l4t: "32"}
    source: &l4t https://github.com/OE4T/meta-tegra
  - {id: cudnn8.6-l4t, versions: "8.6", needs: {l4t: ">=34,<=35"}, source: *l4t}
  - {id: cudnn9.3-l4t, versions: "9.3", needs: {l4t: "36"}, source: *l4t}
  - {id: cudnn9.12-l4t, versions: "9.12", needs: {l4t: "38"}, source: *l4t}
  - {id: cudnn9.20-l4t, versions: "9.20", needs: {l4t: "39"}, source: *l4t}
