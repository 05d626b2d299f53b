name: cuda
releases: [10.0, 10.1, 10.2, 11.0, 11.1, 11.2, 11.3, 11.4, 11.5, 11.6, 11.7, 11.8,
           12.0, 12.1, 12.2, 12.3, 12.4, 12.5, 12.6, 12.8, 12.9, 13.0, 13.1, 13.2, 13.3, 13.4, 13.5]
default: 12.9  # It goes with the most cuDNN and TensorRT releases, and runs on drivers from 525
project: cuda-toolkit
pins: true
owns: [libcudart.so*, libnvrtc.so*, libnvrtc-builtins.so*, libcublas.so*, libcublasLt.so*, libcufft.so*,
       libcurand.so*, libcusolver.so*, libcusparse.so*, libnpp*.so*, libnvjpeg.so*]
reports:
  - {library: libcudart, symbol: cudaRuntimeGetVersion, call: out, scales: [[1000, 10]]}
  - {library: libnvrtc, symbol: nvrtcVersion, call: out-pair}

parts:
  headers: {languages: [c++, cuda]}
  nvcc: {languages: [cuda], mentions: ['find_package\s*\(\s*CUDA[\s)]']}  # FindCUDA insists on it
  cccl:  # the 16-bit float headers include <nv/target>, and the math libraries include those
    languages: [cuda]
    mentions: ['[<"](thrust|cub|cuda|nv)/', 'cuda_(fp|bf)\d+\.h', 'cooperative_groups',
               'cu(blas|sparse|solver)\w*\.h']
  nvrtc: {mentions: [nvrtc]}
  cublas: {mentions: [cublas]}
  cufft: {mentions: [cufft]}
  curand: {mentions: [curand]}
  cusolver: {mentions: [cusolver]}
  cusparse: {mentions: [cusparse]}
  npp: {mentions: ['libnpp', 'CUDA::npp', '\bnpp\w*\.h', '\bnpp[is]\w+_\d+[usf]']}
  nvjpeg: {mentions: [nvjpeg]}
  nvjitlink: {}  # only through `uses`

recipes:
  # A Jetson gets the whole toolkit of a JetPack release, so the other parts add nothing.
  - when: {arch: jetson, cuda: "10.2"}
    source:
      base: ubuntu:18.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.7 main
        key: &jetson-key https://repo.download.nvidia.com/jetson/jetson-ota-public.asc
        packages: &toolkit
          - cuda-cudart-dev-{major}-{minor}
          - cuda-nvcc-{major}-{minor}
          - cuda-libraries-dev-{major}-{minor}
        prefixes: &prefix ["/usr/local/cuda-{major}.{minor}"]
  - when: {arch: jetson, cuda: "11.4"}
    source:
      base: ubuntu:20.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r35.4 main
        key: *jetson-key
        packages: *toolkit
        prefixes: *prefix
  - when: {arch: jetson, cuda: "12.2"}
    source:
      base: ubuntu:22.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r36.3 main
        key: *jetson-key
        packages: *toolkit
        prefixes: *prefix
  - when: {arch: jetson, cuda: "12.6"}
    source:
      base: ubuntu:22.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r36.4 main
        key: *jetson-key
        packages: *toolkit
        prefixes: *prefix
  - when: {arch: jetson, cuda: "13.0"}
    source:
      base: ubuntu:24.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r38.4 main
        key: *jetson-key
        packages: *toolkit
        prefixes: *prefix
  - when: {arch: jetson, cuda: "13.2"}
    source:
      base: ubuntu:24.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r39.2 main
        key: *jetson-key
        packages: *toolkit
        prefixes: *prefix
  - when: {arch: jetson}
    unavailable: >-
      For Jetson the catalogue has CUDA 10.2, 11.4, 12.2, 12.6, 13.0 and 13.2. Choose one of those, or give this
      version a path

  # Before 11.4 there are only Debian packages; these too hold every part.
  - when: {cuda: "<10"}
    unavailable: The catalogue starts at CUDA 10.0. Give this version a path, an image or apt packages
  - when: {arch: x86_64, cuda: "10.1"}
    source:
      base: ubuntu:18.04
      apt:
        repository: &bionic https://developer.download.nvidia.com/compute/cuda/repos/ubuntu1804/{cuda_repo_arch} /
        key: &bionic-key https://developer.download.nvidia.com/compute/cuda/repos/ubuntu1804/x86_64/3bf863cc.pub
        # 10.1 and 10.2 share cuBLAS's package name, and apt would take the one for 10.2.
        packages: [cuda-cudart-dev-10-1, cuda-nvcc-10-1, cuda-libraries-dev-10-1,
                   libcublas10=10.2.1.243-1, libcublas-dev=10.2.1.243-1]
        prefixes: *prefix
  - when: {arch: x86_64, cuda: "<11.4"}
    source:
      base: ubuntu:18.04
      apt: {repository: *bionic, key: *bionic-key, packages: *toolkit, prefixes: *prefix}
  - when: {cuda: "<11.4"}
    unavailable: For Arm servers the catalogue starts at CUDA 11.4. Give this version a path or an image

  # Redistributable archives serve where there are no wheels. Unlike a wheel, an archive of cuDNN or
  # TensorRT does not bring the libraries that it loads.
  - when: {arch: &servers [x86_64, aarch64], cuda: &no-wheels ">=11.4,<11.8", cudnn: ">=7"}
    source: &with-cublas
      redist:
        components: [cuda_cudart, cuda_nvrtc, libcublas]
        manifests: &manifests
          11.4: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_11.4.4.json
          11.5: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_11.5.2.json
          11.6: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_11.6.2.json
          11.7: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_11.7.1.json
          11.8: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_11.8.0.json
          12.0: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.0.1.json
          12.1: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.1.1.json
          12.2: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.2.2.json
          12.3: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.3.2.json
          12.4: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.4.1.json
          12.5: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.5.1.json
          12.6: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.6.3.json
          12.8: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.8.1.json
          12.9: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_12.9.1.json
  - when: {arch: aarch64, cuda: &no-arm-wheels ">=11.8,<12.4", cudnn: ">=7"}
    source: *with-cublas
  - when: &archives {arch: *servers, cuda: *no-wheels}
    source: &runtime-archive {redist: {manifests: *manifests, components: [cuda_cudart]}}
  - when: &arm-archives {arch: aarch64, cuda: *no-arm-wheels}
    source: *runtime-archive

  # All other versions come from wheels. TensorRT before 10 needs cuBLAS as well.
  - when: {tensorrt: "<10"}
    source: {pip: "cuda-toolkit[cudart,cublas,nvrtc]{spec}"}
  - when: &wheels {arch: *servers, cuda: ">=11.8"}
    source: {pip: "cuda-toolkit[cudart]{spec}"}

  # The runtime's headers include crt/, which is shipped with the compiler before 13.
  - {part: headers, when: *archives, source: &crt {redist: {manifests: *manifests, components: [cuda_nvcc]}}}
  - {part: headers, when: *arm-archives, source: *crt}
  - {part: headers, when: {arch: *servers, cuda: ">=13"}, source: {pip: "cuda-toolkit[crt]{spec}"}}
  - {part: headers, when: *wheels, source: {pip: "cuda-toolkit[nvcc]{spec}"}}

  # Before 13 the nvcc wheel holds no nvcc, and the runtime's wheel no static library.
  - {part: nvcc, when: {arch: *servers, cuda: ">=13"}, source: {pip: "cuda-toolkit[nvcc,crt,nvvm]{spec}"}}
  - part: nvcc
    when: {arch: *servers, cuda: ">=11.4"}
    source: {redist: {manifests: *manifests, components: [cuda_nvcc, cuda_cudart, cuda_cccl]}}

  - {part: nvrtc, when: *archives, source: {redist: {manifests: *manifests, components: [cuda_nvrtc]}}}
  - {part: nvrtc, when: *arm-archives, source: {redist: {manifests: *manifests, components: [cuda_nvrtc]}}}
  - {part: nvrtc, when: *wheels, source: {pip: "cuda-toolkit[nvrtc]{spec}"}}

  - {part: cccl, when: *archives, source: {redist: {manifests: *manifests, components: [cuda_cccl]}}}
  - {part: cccl, when: *arm-archives, source: {redist: {manifests: *manifests, components: [cuda_cccl]}}}
  - {part: cccl, when: *wheels, source: {pip: "cuda-toolkit[cccl]{spec}"}}

  - {part: cublas, when: *archives, source: {redist: {manifests: *manifests, components: [libcublas]}}}
  - {part: cublas, when: *arm-archives, source: {redist: {manifests: *manifests, components: [libcublas]}}}
  - {part: cublas, when: *wheels, source: {pip: "cuda-toolkit[cublas]{spec}"}}

  - {part: cufft, when: *archives, source: {redist: {manifests: *manifests, components: [libcufft]}}}
  - {part: cufft, when: *arm-archives, source: {redist: {manifests: *manifests, components: [libcufft]}}}
  - {part: cufft, when: *wheels, source: {pip: "cuda-toolkit[cufft]{spec}"}}

  - {part: curand, when: *archives, source: {redist: {manifests: *manifests, components: [libcurand]}}}
  - {part: curand, when: *arm-archives, source: {redist: {manifests: *manifests, components: [libcurand]}}}
  - {part: curand, when: *wheels, source: {pip: "cuda-toolkit[curand]{spec}"}}

  - part: cusolver
    when: *archives
    source: &cusolver {redist: {manifests: *manifests, components: [libcusolver, libcusparse, libcublas]}}
  - {part: cusolver, when: {arch: aarch64, cuda: "11.8"}, source: *cusolver}
  - part: cusolver
    when: *arm-archives
    source: {redist: {manifests: *manifests, components: [libcusolver, libcusparse, libcublas, libnvjitlink]}}
  - {part: cusolver, when: *wheels, source: {pip: "cuda-toolkit[cusolver]{spec}"}}

  - part: cusparse
    when: *archives
    source: &cusparse {redist: {manifests: *manifests, components: [libcusparse]}}
  - {part: cusparse, when: {arch: aarch64, cuda: "11.8"}, source: *cusparse}
  - part: cusparse
    when: *arm-archives
    source: {redist: {manifests: *manifests, components: [libcusparse, libnvjitlink]}}
  - {part: cusparse, when: *wheels, source: {pip: "cuda-toolkit[cusparse]{spec}"}}

  - {part: npp, when: *archives, source: {redist: {manifests: *manifests, components: [libnpp]}}}
  - {part: npp, when: *arm-archives, source: {redist: {manifests: *manifests, components: [libnpp]}}}
  - {part: npp, when: *wheels, source: {pip: "cuda-toolkit[npp]{spec}"}}

  - {part: nvjpeg, when: *archives, source: {redist: {manifests: *manifests, components: [libnvjpeg]}}}
  - {part: nvjpeg, when: *arm-archives, source: {redist: {manifests: *manifests, components: [libnvjpeg]}}}
  - {part: nvjpeg, when: *wheels, source: {pip: "cuda-toolkit[nvjpeg]{spec}"}}

  - {part: nvjitlink, when: {cuda: "<12"}, unavailable: nvJitLink starts with CUDA 12. Choose that or a later one}
  - {part: nvjitlink, when: *arm-archives, source: {redist: {manifests: *manifests, components: [libnvjitlink]}}}
  - {part: nvjitlink, when: *wheels, source: {pip: "cuda-toolkit[nvjitlink]{spec}"}}

rules:
  # From 11 on, every toolkit of a major runs on that major's oldest driver.
  - id: cuda10.0-driver
    versions: "10.0"
    needs: {driver: ">=410.48"}
    source: &drivers https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html
  - {id: cuda10.1-driver, versions: "10.1", needs: {driver: ">=418.39"}, source: *drivers}
  - {id: cuda10.2-driver, versions: "10.2", needs: {driver: ">=440.33"}, source: *drivers}
  - {id: cuda11-driver, versions: "11", needs: {driver: ">=450"}, source: *drivers}
  - {id: cuda12-driver, versions: "12", needs: {driver: ">=525"}, source: *drivers}
  - {id: cuda13-driver, versions: "13", needs: {driver: ">=580"}, source: *drivers}

  # These are lower bounds only, because the runtime of an old toolkit works on a newer GPU.
  - id: cuda11-gpu
    versions: "11"
    needs: {capability: ">=3.5"}
    source: &gpus https://github.com/NixOS/nixpkgs/blob/master/pkgs/development/cuda-modules/_cuda/db/bootstrap/cuda.nix
  - {id: cuda12-gpu, versions: "12", needs: {capability: ">=5.0"}, source: *gpus}
  - {id: cuda13-gpu, versions: "13", needs: {capability: ">=7.5"}, source: *gpus}

  - id: cuda10-gcc
    versions: "10"
    needs: {gcc: "<=8"}
    source: &compilers https://github.com/NixOS/nixpkgs/blob/master/pkgs/development/cuda-modules/_cuda/db/bootstrap/nvcc.nix
  - {id: cuda11.0-gcc, versions: "11.0", needs: {gcc: "<=9"}, source: *compilers}
  - {id: cuda11.1-gcc, versions: ">=11.1,<=11.3", needs: {gcc: "<=10"}, source: *compilers}
  - {id: cuda11.4-gcc, versions: ">=11.4,<=11.8", needs: {gcc: "<=11"}, source: *compilers}
  - {id: cuda12.0-gcc, versions: ">=12.0,<=12.3", needs: {gcc: "<=12"}, source: *compilers}
  - {id: cuda12.4-gcc, versions: ">=12.4,<=12.6", needs: {gcc: "<=13"}, source: *compilers}
  - {id: cuda12.8-gcc, versions: ">=12.8,<=12.9", needs: {gcc: "<=14"}, source: *compilers}
  - {id: cuda13.0-gcc, versions: ">=13.0,<=13.3", needs: {gcc: "<=15"}, source: *compilers}
  - {id: cuda13.4-gcc, versions: ">=13.4,<=13.5", needs: {gcc: "<=16"}, source: *compilers}

  # A Jetson's packages are built for one major release of its system, which holds the driver.
  - id: cuda10.2-l4t
    versions: "10.2"
    needs: {l4t: "32"}
    source: &l4t https://github.com/OE4T/meta-tegra
  - {id: cuda11.4-l4t, versions: "11.4", needs: {l4t: ">=34,<=35"}, source: *l4t}
  - {id: cuda12-l4t, versions: ["12.2", "12.6"], needs: {l4t: "36"}, source: *l4t}
  - {id: cuda13.0-l4t, versions: "13.0", needs: {l4t: ">=38"}, source: *l4t}
  - {id: cuda13.2-l4t, versions: "13.2", needs: {l4t: ">=39"}, source: *l4t}
