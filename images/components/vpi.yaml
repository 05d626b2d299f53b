name: vpi
releases: [1.0, 1.1, 1.2, 2.0, 2.1, 2.2, 2.3, 2.4, 3.0, 3.1, 3.2, 4.0, 4.1]
companions: [cuda]  # CUDAInterop.h includes cuda.h
owns: [libnvvpi.so*]
reports:
  - {library: libnvvpi, symbol: vpiGetVersion, call: return, scales: [[1000000, 10000, 100]]}

recipes:
  # x86-64. The suite is that of the Jetson release with the same VPI.
  # The last recipe of each major serves its last release, and the bare major too.
  - when: {arch: x86_64, vpi: "1.0"}
    source:
      base: ubuntu:18.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64 bionic r32.5
        key: &key https://repo.download.nvidia.com/jetson/jetson-ota-public.asc
        packages: &packages ["libnvvpi{major}={version}*", "vpi{major}-dev={version}*"]
        prefixes: &prefix ["/opt/nvidia/vpi{major}"]
  - when: {arch: x86_64, vpi: "1.1"}
    source:
      base: ubuntu:18.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64 bionic r32.6
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "1"}
    source:
      base: ubuntu:18.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64 bionic r32.7
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "2.0"}
    source:
      base: ubuntu:20.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/focal r34.1 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "2.1"}
    source:
      base: ubuntu:20.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/focal r35.1 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "2.2"}
    source:
      base: ubuntu:20.04
      apt:
        repository:
          - https://repo.download.nvidia.com/jetson/x86_64/focal r35.2 main
          - https://repo.download.nvidia.com/jetson/x86_64/focal r35.3 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "2.3"}
    source:
      base: ubuntu:20.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/focal r35.4 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "2"}
    source:
      base: ubuntu:20.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/focal r35.5 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "3.0"}
    source:
      base: ubuntu:22.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/jammy r36.2 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "3.1"}
    source:
      base: ubuntu:22.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/jammy r36.3 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "3"}
    source:
      base: ubuntu:22.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/jammy r36.4 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: "4.0"}
    source:
      base: ubuntu:24.04
      apt:
        repository:
          - https://repo.download.nvidia.com/jetson/x86_64/noble r38.2 main
          - https://repo.download.nvidia.com/jetson/x86_64/noble r38.4 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: x86_64, vpi: ">=4.1"}
    source:
      base: ubuntu:24.04
      apt:
        repository: https://repo.download.nvidia.com/jetson/x86_64/noble r39.2 main
        key: *key
        packages: *packages
        prefixes: *prefix

  # Jetson. The cuda axis chooses the base image.
  - when: {arch: jetson, vpi: "1.0"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.5 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "1.1"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.6 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "1"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r32.7 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "2.0"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r34.1 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "2.1"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r35.1 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "2.2"}
    source:
      apt:
        repository:
          - https://repo.download.nvidia.com/jetson/common r35.2 main
          - https://repo.download.nvidia.com/jetson/common r35.3 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "2.3"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r35.4 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "2"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r35.5 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "3.0"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r36.2 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "3.1"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r36.3 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "3"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r36.4 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: "4.0"}
    source:
      apt:
        repository:
          - https://repo.download.nvidia.com/jetson/common r38.2 main
          - https://repo.download.nvidia.com/jetson/common r38.4 main
        key: *key
        packages: *packages
        prefixes: *prefix
  - when: {arch: jetson, vpi: ">=4.1"}
    source:
      apt:
        repository: https://repo.download.nvidia.com/jetson/common r39.2 main
        key: *key
        packages: *packages
        prefixes: *prefix

  - when: {arch: aarch64}
    unavailable: VPI is made for x86-64 and Jetson, not for Arm servers
  - unavailable: The catalogue knows no repository for this VPI. Give this version a path or apt packages

rules:
  - id: vpi4-gpu
    versions: "4"
    needs: {capability: ">=5.2"}
    source: https://docs.nvidia.com/vpi/release_notes_4_0_5.html

  # A Jetson's packages are built for one major release of its system, which holds the driver.
  - id: vpi1-l4t
    versions: "1"
    needs: {l4t: "32"}
    source: &l4t https://github.com/OE4T/meta-tegra
  - {id: vpi2-l4t, versions: "2", needs: {l4t: ">=34,<=35"}, source: *l4t}
  - {id: vpi3-l4t, versions: "3", needs: {l4t: "36"}, source: *l4t}
  - {id: vpi4.0-l4t, versions: "4.0", needs: {l4t: "38"}, source: *l4t}
  - {id: vpi4.1-l4t, versions: "4.1", needs: {l4t: ">=39"}, source: *l4t}
