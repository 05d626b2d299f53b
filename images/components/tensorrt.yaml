name: tensorrt
releases: [6.0, 7.0, 7.1, 7.2, 8.0, 8.2, 8.4, 8.5, 8.6,
           10.0, 10.1, 10.2, 10.3, 10.4, 10.5, 10.6, 10.7, 10.8, 10.9, 10.10, 10.11, 10.12, 10.13, 10.14,
           10.15, 10.16, 11.0, 11.1, 11.2, 11.3, 11.4]
companions: [cuda]
project: tensorrt-cu{cuda_major}-libs
owns: [libnvinfer.so*, libnvinfer_plugin.so*, libnvonnxparser.so*, libnvparsers.so*]
reports:
  - {library: libnvinfer, symbol: getInferLibVersion, call: return, scales: [[10000, 100, 1], [1000, 100, 1]]}
modules:
  tensorrt: [tensorrt_libs, tensorrt_bindings]

parts:
  trtexec: {mentions: [trtexec]}

# Every Debian package is pinned, or apt takes the newest release for the others. The suffix names the
# toolkit that built a package. apt reads a last * as "starts with", so a glob ends in two.
recipes:
  - when: {tensorrt: ["<6", "9"]}
    unavailable: The catalogue has TensorRT 6 to 8, 10 and 11. Give this version a path or an image

  # A Jetson gets the release that came with a JetPack.
  - when: {arch: jetson, tensorrt: "7.1"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.5 main
        key: &jetson-key https://repo.download.nvidia.com/jetson/jetson-ota-public.asc
        packages: &jetson-7 [
          "libnvinfer{major}={version}*", "libnvinfer-plugin{major}={version}*",
          "libnvonnxparsers{major}={version}*", "libnvparsers{major}={version}*",
          "libnvinfer-dev={version}*", "libnvinfer-plugin-dev={version}*", "libnvonnxparsers-dev={version}*",
          "libnvparsers-dev={version}*", "libnvinfer-bin={version}*", "python3-libnvinfer={version}*"]
  - when: {arch: jetson, tensorrt: "8.0"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.6 main
        key: *jetson-key
        packages: *jetson-7
  - when: {arch: jetson, tensorrt: "8.2"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.7 main
        key: *jetson-key
        packages: *jetson-7
  - when: {arch: jetson, tensorrt: "8.5"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r35.4 main
        key: *jetson-key
        packages: *jetson-7
  - when: {arch: jetson, tensorrt: "10.3"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r36.4 main
        key: *jetson-key
        packages: &jetson-10 [
          "libnvinfer{major}={version}*", "libnvinfer-plugin{major}={version}*",
          "libnvonnxparsers{major}={version}*", "libnvinfer-dev={version}*",
          "libnvinfer-plugin-dev={version}*", "libnvonnxparsers-dev={version}*", "libnvinfer-bin={version}*",
          "python3-libnvinfer={version}*", "libnvinfer-lean{major}={version}*",
          "libnvinfer-dispatch{major}={version}*", "libnvinfer-vc-plugin{major}={version}*",
          "libnvinfer-headers-dev={version}*", "libnvinfer-headers-plugin-dev={version}*"]
  - when: {arch: jetson, tensorrt: "10.13"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r38.4 main
        key: *jetson-key
        packages: *jetson-10
  - when: {arch: jetson, tensorrt: "10.16"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r39.2 main
        key: *jetson-key
        packages: [
          "libnvinfer{major}={version}*", "libnvinfer-plugin{major}={version}*",
          "libnvonnxparsers{major}={version}*", "libnvinfer-dev={version}*",
          "libnvinfer-plugin-dev={version}*", "libnvonnxparsers-dev={version}*", "libnvinfer-bin={version}*",
          "python3-libnvinfer={version}*", "libnvinfer-lean{major}={version}*",
          "libnvinfer-dispatch{major}={version}*", "libnvinfer-vc-plugin{major}={version}*",
          "libnvinfer-headers-dev={version}*", "libnvinfer-headers-plugin-dev={version}*",
          "libnvinfer-safe-headers-dev={version}*"]
  - when: {arch: jetson}
    unavailable: >-
      For Jetson the catalogue has TensorRT 7.1, 8.0, 8.2, 8.5, 10.3, 10.13 and 10.16. Choose one of those,
      or give this version a path

  # The wheels hold neither headers nor trtexec.
  - when: {language: &no-headers [python, command], tensorrt: "8.6", cuda: "12", arch: x86_64}
    source:
      base: ubuntu:22.04  # the bindings stop at Python 3.11
      packages: &numpy-1 numpy<2  # and are older than NumPy 2
      pip: ["tensorrt-libs{spec}", "tensorrt-bindings{spec}"]
      index: &index https://pypi.nvidia.com
  - when: {language: *no-headers, tensorrt: ">=10", arch: x86_64}
    source: &wheels
      pip: ["tensorrt-cu{cuda_major}-libs{spec}", "tensorrt-cu{cuda_major}-bindings{spec}"]
      index: *index
  - when: {language: *no-headers, tensorrt: ">=10.5,<=10.12", cuda: "12"}
    source: *wheels
  - when: {language: *no-headers, tensorrt: ">=10.13", cuda: ">=13"}
    source: *wheels

  # The Debian packages hold headers, trtexec and the bindings for the system's Python.
  - when: {arch: aarch64, tensorrt: "<10"}
    unavailable: For Arm servers the catalogue starts at TensorRT 10. Give this version a path or an image
  - when: {tensorrt: "<=7", cuda: "<=11.1"}
    source:
      base: ubuntu:18.04
      apt:
        repository: https://developer.download.nvidia.com/compute/machine-learning/repos/ubuntu1804/x86_64 /
        key: https://developer.download.nvidia.com/compute/machine-learning/repos/ubuntu1804/x86_64/7fa2af80.pub
        packages: [
          "libnvinfer{major}={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvinfer-plugin{major}={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvonnxparsers{major}={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvparsers{major}={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvinfer-dev={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvinfer-plugin-dev={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvonnxparsers-dev={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvparsers-dev={version}*+cuda{cuda_major}.{cuda_minor}",
          "libnvinfer-bin={version}*+cuda{cuda_major}.{cuda_minor}",
          "python3-libnvinfer={version}*+cuda{cuda_major}.{cuda_minor}"]
  - when: {tensorrt: "<=7"}
    unavailable: TensorRT 7 has no packages for a CUDA after 11.1. Give this version the path of its tarball
  - when: {tensorrt: "<=8.5"}
    source:
      base: ubuntu:18.04
      apt:
        repository: https://developer.download.nvidia.com/compute/cuda/repos/ubuntu1804/x86_64 /
        key: https://developer.download.nvidia.com/compute/cuda/repos/ubuntu1804/x86_64/3bf863cc.pub
        packages: [
          "libnvinfer{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin{major}={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers{major}={version}*+cuda{cuda_major}.**",
          "libnvparsers{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin-dev={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers-dev={version}*+cuda{cuda_major}.**",
          "libnvparsers-dev={version}*+cuda{cuda_major}.**", "libnvinfer-bin={version}*+cuda{cuda_major}.**",
          "python3-libnvinfer={version}*+cuda{cuda_major}.**"]
  - when: {tensorrt: "8.6"}
    source: &debs-8
      base: ubuntu:22.04
      packages: *numpy-1
      apt:
        repository: &jammy https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/{cuda_repo_arch} /
        key: &key https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/x86_64/3bf863cc.pub
        packages: [
          "libnvinfer{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin{major}={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin-dev={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-bin={version}*+cuda{cuda_major}.**",
          "python3-libnvinfer={version}*+cuda{cuda_major}.**",
          "libnvinfer-lean{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-dispatch{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-vc-plugin{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-headers-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-headers-plugin-dev={version}*+cuda{cuda_major}.**",
          "libnvparsers{major}={version}*+cuda{cuda_major}.**",
          "libnvparsers-dev={version}*+cuda{cuda_major}.**"]
  - when: {tensorrt: "10.1"}  # 10.1* would take 10.16
    source: &debs-10-1
      base: ubuntu:22.04
      apt:
        repository: *jammy
        key: *key
        packages: [
          "libnvinfer{major}=10.1.*+cuda{cuda_major}.**",
          "libnvinfer-plugin{major}=10.1.*+cuda{cuda_major}.**",
          "libnvonnxparsers{major}=10.1.*+cuda{cuda_major}.**", "libnvinfer-dev=10.1.*+cuda{cuda_major}.**",
          "libnvinfer-plugin-dev=10.1.*+cuda{cuda_major}.**",
          "libnvonnxparsers-dev=10.1.*+cuda{cuda_major}.**", "libnvinfer-bin=10.1.*+cuda{cuda_major}.**",
          "python3-libnvinfer=10.1.*+cuda{cuda_major}.**",
          "libnvinfer-lean{major}=10.1.*+cuda{cuda_major}.**",
          "libnvinfer-dispatch{major}=10.1.*+cuda{cuda_major}.**",
          "libnvinfer-vc-plugin{major}=10.1.*+cuda{cuda_major}.**",
          "libnvinfer-headers-dev=10.1.*+cuda{cuda_major}.**",
          "libnvinfer-headers-plugin-dev=10.1.*+cuda{cuda_major}.**"]
  - when: {tensorrt: "<=10.15"}
    source: &debs-10
      base: ubuntu:22.04
      apt:
        repository: *jammy
        key: *key
        packages: [
          "libnvinfer{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin{major}={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin-dev={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-bin={version}*+cuda{cuda_major}.**",
          "python3-libnvinfer={version}*+cuda{cuda_major}.**",
          "libnvinfer-lean{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-dispatch{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-vc-plugin{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-headers-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-headers-plugin-dev={version}*+cuda{cuda_major}.**"]
  - source: &debs-11
      apt:
        repository: https://developer.download.nvidia.com/compute/cuda/repos/{os}/{cuda_repo_arch} /
        key: *key
        packages: [
          "libnvinfer{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin{major}={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-plugin-dev={version}*+cuda{cuda_major}.**",
          "libnvonnxparsers-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-bin={version}*+cuda{cuda_major}.**",
          "python3-libnvinfer={version}*+cuda{cuda_major}.**",
          "libnvinfer-lean{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-dispatch{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-vc-plugin{major}={version}*+cuda{cuda_major}.**",
          "libnvinfer-headers-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-headers-plugin-dev={version}*+cuda{cuda_major}.**",
          "libnvinfer-safe-headers-dev={version}*+cuda{cuda_major}.**"]

  # trtexec is fetched apart for the versions whose main part may be wheels.
  - {part: trtexec, when: {arch: x86_64, tensorrt: "8.6"}, source: *debs-8}
  - {part: trtexec, when: {arch: &servers [x86_64, aarch64], tensorrt: "10.1"}, source: *debs-10-1}
  - {part: trtexec, when: {arch: *servers, tensorrt: ">=10,<=10.15"}, source: *debs-10}
  - {part: trtexec, when: {arch: *servers, tensorrt: ">=10.16"}, source: *debs-11}

rules:
  # A build for one toolkit of CUDA 11 or later runs on the others of that major.
  - id: tensorrt6-cuda
    versions: "<=7.0"
    needs: {cuda: "<=10"}
    source: &readme-7 https://github.com/NVIDIA/TensorRT/blob/release/7.0/README.md
  - id: tensorrt7.1-cuda
    versions: ">=7.1,<=8.5"
    needs: {cuda: ["10.2", "11"]}
    source: &matrix-8 https://docs.nvidia.com/deeplearning/tensorrt/archives/tensorrt-853/support-matrix/index.html
  - id: tensorrt8.6-cuda
    versions: ["8.6", ">=10.0,<=10.12"]
    needs: {cuda: ["11", "12"]}
    source: https://github.com/NVIDIA/TensorRT/blob/release/10.12/README.md
  - id: tensorrt10.13-cuda
    versions: "10.13"
    needs: {cuda: ["11", "12", "13"]}
    source: https://github.com/NVIDIA/TensorRT/blob/release/10.13.3/README.md
  - id: tensorrt10.14-cuda
    versions: ">=10.14"
    needs: {cuda: ["12", "13"]}
    source: https://github.com/NVIDIA/TensorRT/blob/release/11.1/README.md

  # From 10 on, cuDNN is optional.
  - {id: tensorrt6-cudnn, versions: "<=7.0", needs: {cudnn: "7"}, source: *readme-7}
  - {id: tensorrt7.1-cudnn, versions: ">=7.1,<=8.6", needs: {cudnn: "8"}, source: *matrix-8}

  # TensorRT holds machine code for the GPUs of its day, and fails on others with "Unsupported SM".
  - id: tensorrt6-gpu
    versions: "<=7.0"
    needs: {capability: "<=7.5"}
    source: https://github.com/NVIDIA/TensorRT/issues/2332
  - id: tensorrt7.1-gpu
    versions: ">=7.1,<=8.4"
    needs: {capability: "<8.9"}
    source: https://github.com/NVIDIA/TensorRT/issues/2727
  - id: tensorrt8.6-gpu
    versions: "8.6"
    needs: {capability: ">=6.0"}
    source: https://github.com/NVIDIA/TensorRT/issues/3589
  - id: tensorrt10.0-gpu
    versions: ">=10.0,<=10.4"
    needs: {capability: ">=7.0"}
    source: https://github.com/NVIDIA/TensorRT/issues/3826
  - id: tensorrt10.5-gpu
    versions: ">=10.5"
    needs: {capability: ">=7.5"}
    source: https://github.com/Project-MONAI/MONAI/pull/8199
  - id: tensorrt-blackwell
    versions: ">=8.5,<=10.7"
    needs: {capability: "<10"}
    source: https://github.com/NVIDIA/TensorRT/issues/4317

  # A Jetson's packages are built for one major release of its system, which holds the driver.
  - id: tensorrt7.1-l4t
    versions: ">=7.1,<=8.2"
    needs: {l4t: "32"}
    source: &l4t https://github.com/OE4T/meta-tegra
  - {id: tensorrt8.5-l4t, versions: "8.5", needs: {l4t: ">=34,<=35"}, source: *l4t}
  - {id: tensorrt10.3-l4t, versions: "10.3", needs: {l4t: "36"}, source: *l4t}
  - {id: tensorrt10.13-l4t, versions: "10.13", needs: {l4t: "38"}, source: *l4t}
  - {id: tensorrt10.16-l4t, versions: "10.16", needs: {l4t: "39"}, source: *l4t}
