# A JetPack release fixes the four other axes. Source: the recipes of https://github.com/OE4T/meta-tegra.
name: jetpack
releases: [4.5.1, 4.6, 4.6.4, 5.1, 5.1.1, 5.1.2, 5.1.3, 5.1.4, 5.1.5, 5.1.6,
           6.1, 6.2, 6.2.1, 6.2.2, 7.0, 7.1, 7.2]

stacks:
  4.5.1: {cuda: 10.2, cudnn: 8.0, tensorrt: 7.1, vpi: 1.0}
  4.6: {cuda: 10.2, cudnn: 8.2, tensorrt: 8.0, vpi: 1.1}
  4.6.4: {cuda: 10.2, cudnn: 8.2, tensorrt: 8.2, vpi: 1.2}
  5.1: {cuda: 11.4, cudnn: 8.6, tensorrt: 8.5, vpi: 2.2.4}
  5.1.1: {cuda: 11.4, cudnn: 8.6, tensorrt: 8.5, vpi: 2.2.6}
  5.1.2: {cuda: 11.4, cudnn: 8.6, tensorrt: 8.5, vpi: 2.3}
  5.1.3: {cuda: 11.4, cudnn: 8.6, tensorrt: 8.5, vpi: 2.4}
  5.1.4: {cuda: 11.4, cudnn: 8.6, tensorrt: 8.5, vpi: 2.4}
  5.1.5: {cuda: 11.4, cudnn: 8.6, tensorrt: 8.5, vpi: 2.4}
  5.1.6: {cuda: 11.4, cudnn: 8.6, tensorrt: 8.5, vpi: 2.4}
  6.1: {cuda: 12.6, cudnn: 9.3, tensorrt: 10.3, vpi: 3.2}
  6.2: {cuda: 12.6, cudnn: 9.3, tensorrt: 10.3, vpi: 3.2}
  6.2.1: {cuda: 12.6, cudnn: 9.3, tensorrt: 10.3, vpi: 3.2}
  6.2.2: {cuda: 12.6, cudnn: 9.3, tensorrt: 10.3, vpi: 3.2}
  7.0: {cuda: 13.0, cudnn: 9.12, tensorrt: 10.13, vpi: 4.0.0}
  7.1: {cuda: 13.0, cudnn: 9.12, tensorrt: 10.13, vpi: 4.0.5}
  7.2: {cuda: 13.2, cudnn: 9.20, tensorrt: 10.16, vpi: 4.1}

rules:
  - id: jetpack-arch
    versions: ">=4"
    needs: {arch: jetson}
    source: https://developer.nvidia.com/embedded/jetpack

  # A Jetson's packages are built for one major release of its system, which holds the driver.
  - id: jetpack4-l4t
    versions: "4"
    needs: {l4t: "32"}
    source: &l4t https://github.com/OE4T/meta-tegra
  - {id: jetpack5-l4t, versions: "5", needs: {l4t: ">=34,<=35"}, source: *l4t}
  - {id: jetpack6-l4t, versions: "6", needs: {l4t: "36"}, source: *l4t}
  - {id: jetpack7.0-l4t, versions: ["7.0", "7.1"], needs: {l4t: "38"}, source: *l4t}
  - {id: jetpack7.2-l4t, versions: "7.2", needs: {l4t: "39"}, source: *l4t}
