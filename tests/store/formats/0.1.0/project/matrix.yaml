axes:
  widget: {pip: widget, versions: ["1.0", latest]}
  filters: {versions: {"1": filters-1.tar.gz}}
cases:
  - {path: decode.py, gpu: false, needs: [widget], iterations: 256}
  - {path: blur.py, gpu: false, needs: [filters]}
  - {path: add.py, gpu: false, needs: [], measure: [timing]}
